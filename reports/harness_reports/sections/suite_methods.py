"""A methods text for the comparison across data sets."""

from collections.abc import Iterator

from harness import Block, StudyComparison, Text
from harness_reports import references
from harness_reports.formatting import format_count
from harness_reports.references import Bibliography


def build_blocks(comparison: StudyComparison) -> Iterator[Block]:
    """Yield the methods, then the references that they cite."""
    bibliography = Bibliography()
    classifiers = format_count(len(comparison.ranks), "classifier")
    data_sets = format_count(len(comparison.data_sets), "data set")
    yield Text(
        f"We compared {classifiers} on {data_sets}, using the held-out predictions of finished "
        f"studies and the metric {comparison.metric.title}. Studies that share subjects count as "
        "one data set, whose score is the mean over its tasks and biomarker sets. Classifiers were "
        "ranked within each data set, and compared by Friedman's test, Nemenyi's critical "
        f"difference and Wilcoxon's signed-rank test {bibliography.cite(references.RANK_TESTS)}. "
        "Differences from the reference were averaged over the data sets with equal weights. "
        "Wilcoxon's tests and those against the reference have Holm's adjustment "
        f"{bibliography.cite(references.HOLM)}. Each study's own report describes its splits, "
        "preprocessing, tuning and software."
    )
    yield from bibliography.build_blocks()
