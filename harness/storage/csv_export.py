"""CSV text that is safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

FORMULA_PREFIX = re.compile(r"\s*[=+\-@]")
# A signed number, perhaps with an interval or a spread. With no letter it can call no function.
SIGNED_NUMBER = re.compile(r"[+-][\d.]*%?( [\[(±][\d\s.,+\-%/\[\]()]+)?")


def escape_csv_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or not FORMULA_PREFIX.match(cell):
        return cell
    if SIGNED_NUMBER.fullmatch(cell):
        return cell
    return f"'{cell}"


def format_csv(frame: pd.DataFrame) -> str:
    """Return `frame` as CSV text, without its index."""
    escaped = frame.set_axis(range(frame.shape[1]), axis=1)
    for index, column in escaped.select_dtypes(exclude="number").items():
        escaped_by_cell = {cell: escape_csv_formula(cell) for cell in column.dropna().unique()}
        escaped[index] = column.map(escaped_by_cell)
    header = [escape_csv_formula(str(name)) for name in frame.columns]
    return escaped.to_csv(index=False, header=header)
