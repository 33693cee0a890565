"""Build a `Table` block from rows of cells."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from harness import Table

MAX_UNFOLDED_ROW_COUNT = 25


class BoldText(str):
    """The text of a cell that is set in bold."""


def mark_bold(text: str, is_bold: bool) -> str:
    """Return `text` as a cell that is set in bold if `is_bold`."""
    return BoldText(text) if is_bold else text


def build_table(
    name: str,
    caption: str,
    header: Sequence[str],
    rows: Sequence[Sequence[Any]],
    *,
    folded: bool | None = None,
    key_column_count: int = 1,
) -> Table:
    """Return a table in which each `BoldText` cell is bold.

    Parameters
    ----------
    name, caption : str
    header : sequence of str
    rows : sequence of sequences
    folded : bool, optional
        By default, a table of more than `MAX_UNFOLDED_ROW_COUNT` rows starts collapsed.
    key_column_count : int
        As in `Table`.
    """
    if folded is None:
        folded = len(rows) > MAX_UNFOLDED_ROW_COUNT
    bold_mask = [[isinstance(cell, BoldText) for cell in row] for row in rows]
    frame = pd.DataFrame(rows, columns=list(header))
    strong = pd.DataFrame(bold_mask, columns=list(header))
    return Table(name, caption, frame, strong, folded, key_column_count)
