"""The text of a table's cells, which every output format shares."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.plugin_api.report import Table


class Cell(NamedTuple):
    """The plain text of a cell, and whether it is set in bold."""

    text: str
    is_bold: bool = False


def format_value(value: Any) -> str:
    """Return `value` as one line of text. A missing value is blank."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.3f}"
    return " ".join(str(value).split())


def get_header_cells(table: Table) -> list[Cell]:
    """Return the column names of `table`."""
    return [Cell(format_value(name)) for name in table.frame.columns]


def get_body_cells(table: Table) -> list[list[Cell]]:
    """Return the rows of `table`."""
    values = table.frame.astype(object).to_numpy()
    if table.strong is None:
        bold_mask = np.zeros(values.shape, dtype=bool)
    else:
        bold_mask = table.strong.to_numpy(bool)
    rows = []
    for row_values, row_mask in zip(values, bold_mask):
        texts = map(format_value, row_values)
        rows.append([Cell(text, bool(is_bold)) for text, is_bold in zip(texts, row_mask)])
    return rows
