"""The tables and figures of the two papers' experiments."""

import math
from collections.abc import Iterator

import pandas as pd

from harness import Block, Figure, Results, SeriesKey, Table
from harness_reports import plotting, queries
from harness_reports.colors import get_series_role
from harness_reports.formatting import format_score_sd, format_series_label
from harness_reports.reference_table import build_reference_tables
from harness_reports.tables import build_table, mark_bold

DWS_PROTOCOL = "dws"
MLAPRLS_PROTOCOL = "mlaprls"
DWS_CLASSIFIER = "dws-mlp"
DWS_BASELINES_BY_TABLE = {
    "losses": ["mlp-bce", "mlp-bcelogit", "mlp-hinge", "mlp-focal"],
    "classifiers": ["lr", "svm", "dt", "rf", "gb", "lgb", "knn", "mlp"],
}
DWS_METRICS = ("accuracy", "balanced_accuracy")
MLAPRLS_METRICS = ("accuracy", "sensitivity", "specificity", "auc")
UNLABELED_CURVE_METRIC = "accuracy"


def is_paper_protocol(results: Results) -> bool:
    """Return whether the study followed one of the two papers' protocols."""
    return results.settings.protocol in (DWS_PROTOCOL, MLAPRLS_PROTOCOL)


def build_blocks(results: Results) -> Iterator[Block]:
    """Yield the tables of the study's protocol, and the curve of `--unlabeled-draws`."""
    if results.settings.protocol == DWS_PROTOCOL:
        yield from _build_dws_tables(results)
    if results.settings.protocol == MLAPRLS_PROTOCOL:
        yield _build_mlaprls_table(results)
        yield from _build_modality_weight_table(results)
    if is_paper_protocol(results):
        yield from build_reference_tables(results)
    if len(results.unlabeled_curve):
        yield _plot_unlabeled_curve(results)


def _build_dws_tables(results: Results) -> Iterator[Table]:
    paper_classifiers = {DWS_CLASSIFIER}.union(*DWS_BASELINES_BY_TABLE.values())
    added_classifiers = [name for name in results.classifiers if name not in paper_classifiers]
    header = ["Metric", "Method", *(task.title for task in results.tasks.values())]
    for kind, baselines in DWS_BASELINES_BY_TABLE.items():
        series = []
        for features in queries.list_biomarker_sets(results):
            series += [
                (features, name) for name in [*baselines, *added_classifiers, DWS_CLASSIFIER]
            ]
        series = [pair for pair in series if pair in results.series_order]
        if len(series) < 2:
            continue
        rows = []
        for metric in DWS_METRICS:
            rows += _build_dws_rows(results, series, metric)
        caption = f"The DWS loss against other {kind}: mean ± SD over splits, the highest in bold."
        yield build_table(f"dws-{kind}", caption, header, rows, folded=False, key_column_count=2)


def _build_dws_rows(
    results: Results, series: list[tuple[str, str]], metric: str
) -> list[list[str]]:
    summary = queries.index_summary(results)
    rows = [[results.metrics[metric].title, format_series_label(results, *pair)] for pair in series]
    for task in results.tasks:
        scores = [summary.get((SeriesKey(task, *pair), metric)) for pair in series]
        means = pd.Series([score.mean if score else math.nan for score in scores])
        for row, score, is_highest in zip(rows, scores, means == means.max()):
            row.append(mark_bold(format_score_sd(score), is_highest))
    return rows


def _list_classifier_series(results: Results) -> Iterator[SeriesKey]:
    """Yield the series of single classifiers on biomarker sets."""
    for task in results.tasks:
        for key in queries.list_series(results, task):
            is_control = results.is_control(key.features)
            if key.classifier in results.classifiers and not is_control:
                yield key


def _build_mlaprls_table(results: Results) -> Table:
    summary = queries.index_summary(results)
    rows = []
    for key in _list_classifier_series(results):
        label = format_series_label(results, key.features, key.classifier)
        scores = [format_score_sd(summary[key, metric]) for metric in MLAPRLS_METRICS]
        rows.append([results.tasks[key.task].title, label, *scores])
    header = ["Task", "Method", *(results.metrics[metric].title for metric in MLAPRLS_METRICS)]
    caption = "mLapRLS against mRLS: mean ± SD over splits."
    return build_table("mlaprls", caption, header, rows, key_column_count=2)


def _build_modality_weight_table(results: Results) -> Iterator[Table]:
    modalities = sorted(results.cohort.modalities)
    rows = []
    for key in _list_classifier_series(results):
        weights_by_split = [unit.params.get("weights") for unit in results.units[key]]
        weights = pd.DataFrame([entry for entry in weights_by_split if isinstance(entry, dict)])
        if weights.empty:
            continue
        row = [results.tasks[key.task].title]
        row.append(format_series_label(results, key.features, key.classifier))
        # A modality that the feature selection emptied has no weight in that split.
        cells = {
            modality: f"{column.mean():.2f} ± {column.std():.2f}"
            for modality, column in weights.fillna(0).items()
        }
        rows.append(row + [cells.get(modality, "") for modality in modalities])
    if rows:
        header = ["Task", "Method", *modalities]
        caption = "The modality weights that the inner folds chose: mean ± SD over splits."
        yield build_table("modality-weights", caption, header, rows, key_column_count=2)


def _plot_unlabeled_curve(results: Results) -> Figure:
    curve = results.unlabeled_curve
    curve = curve[curve["metric"] == UNLABELED_CURVE_METRIC]
    tasks = curve["task"].unique()
    figure, panels = plotting.create_panels(
        titles=[results.tasks[task].title for task in tasks],
        layout=plotting.PanelLayout(2.6, max_column_count=2, label_width=0.7, shares_y_axis=False),
        y_label=results.metrics[UNLABELED_CURVE_METRIC].title,
    )
    for panel, task in zip(panels, tasks):
        series_curves = curve[curve["task"] == task].groupby(["features", "classifier"])
        lines = []
        labels = []
        for index, ((features, classifier), part) in enumerate(series_curves):
            color = get_series_role(results, SeriesKey(task, features, classifier)).color
            marker = plotting.MARKERS[index % len(plotting.MARKERS)]
            values = part.groupby("unlabeled")["value"].agg(["min", "mean", "max"])
            counts = values.index.to_numpy()
            panel.fill_between(counts, values["min"], values["max"], color=color, alpha=0.2, lw=0)
            lines += panel.plot(counts, values["mean"], marker=marker, color=color)
            labels.append(
                plotting.shorten_label(format_series_label(results, features, classifier))
            )
        panel.set_xlabel("Unlabeled people")
        panel.grid()
        panel.legend(lines, labels)
    caption = (
        "Accuracy on the first repeat against the number of unlabeled people. The band spans the "
        f"{results.settings.unlabeled_draws} random draws of who they are; it is not an interval."
    )
    return Figure("unlabeled", caption, figure)
