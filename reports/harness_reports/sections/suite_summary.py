"""The findings across data sets in plain words, and the notes on what was compared."""

from collections.abc import Iterator

from harness import Block, StudyComparison, Text


def build_blocks(comparison: StudyComparison) -> Iterator[Block]:
    """Yield the findings, then the notes."""
    if comparison.findings:
        yield Text(" ".join(comparison.findings), "lead")
    for note in comparison.notes:
        yield Text(note, "warning")
