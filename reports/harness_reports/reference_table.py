"""The table of every classifier against `--reference`, in the form that a paper needs."""

from collections.abc import Iterator

from harness import Results, SeriesKey, Table
from harness_reports.formatting import (
    format_difference,
    format_p_value,
    format_score_sd,
    format_series_label,
)
from harness_reports.queries import AUC_METRIC, index_summary, list_series
from harness_reports.tables import BoldText, build_table


def build_reference_tables(results: Results) -> Iterator[Table]:
    """Yield one table for each task on which a classifier was compared with the reference."""
    summary = index_summary(results)
    shown_metrics = [results.primary_metric, AUC_METRIC]
    metric_titles = [results.metrics[metric].title for metric in shown_metrics]
    header = ["Method", *metric_titles, "Difference in loss", "Holm p"]
    tests = results.reference_comparisons
    tests = tests[tests["metric"] == results.ranking_metric]
    test_by_key = {SeriesKey(t.task, t.features, t.classifier): t for t in tests.itertuples()}

    for index, task in enumerate(tests["task"].unique()):
        reference = tests["reference"].iloc[0]
        rows = []
        for key in list_series(results, task):
            label = format_series_label(results, key.features, key.classifier)
            scores = [format_score_sd(summary.get((key, metric))) for metric in shown_metrics]
            if key in test_by_key:
                test = test_by_key[key]
                rows.append([label, *scores, format_difference(test), format_p_value(test.p_holm)])
            elif key.classifier == reference and key.features in set(tests["features"]):
                rows.append([BoldText(label), *scores, "reference", ""])
        caption = (
            f"{results.tasks[task].title}: each method against "
            f"{results.get_classifier_title(reference)}. Scores are mean ± SD over splits. The "
            "difference is the method's class-balanced log loss minus the reference's on shared "
            "splits, with its 95% interval, so a positive value favours the reference."
        )
        yield build_table(f"reference-{task}", caption, header, rows, folded=index > 0)
