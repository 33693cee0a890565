"""The table of data sets by classifiers."""

from collections.abc import Iterator

from harness import Block, StudyComparison
from harness_reports.formatting import MISSING_SCORE, format_metric_direction, format_number
from harness_reports.tables import build_table, mark_bold


def build_blocks(comparison: StudyComparison) -> Iterator[Block]:
    """Yield the scores, with each data set's best classifier in bold."""
    metric = comparison.metric
    classifiers = comparison.ranks["classifier"].tolist()
    rows = []
    for data_set, scores in comparison.table.iterrows():
        classifier_scores = scores[classifiers]
        best_score = (
            classifier_scores.max() if metric.greater_is_better else classifier_scores.min()
        )
        row = [data_set]
        for name, score, is_missing in zip(scores.index, scores, scores.isna()):
            text = MISSING_SCORE if is_missing else format_number(score)
            row.append(mark_bold(text, name in classifiers and score == best_score))
        rows.append(row)
    header = ["Data set", *(comparison.titles[name] for name in comparison.table.columns)]
    caption = (
        f"{metric.title} on held-out people; {format_metric_direction(metric)} is better. Each "
        "data set's best classifier is in bold. The inner folds' choice, the ensemble and the "
        "controls take no rank."
    )
    yield build_table("scores", caption, header, rows, folded=False)
