"""A table's header and cells, before the cells are interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from harness.exceptions import InputError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 200_000_000
PREVIEW_ROWS = 30  # The header must be among them.
MIN_HEADER_FILL = 0.75
UNNAMED_PREFIX = "Unnamed: "


@dataclass(frozen=True)
class RawTable:
    """A header, and one Arrow array of cells per column.

    Attributes
    ----------
    name : str
        What messages call the table.
    stem : str
        The name of its modality.
    line_numbers : ndarray of shape (n_rows,)
        Each row's number as the user's own program shows it.
    notes : tuple of str
        What the user should know about how it was read.
    """

    name: str
    stem: str
    header: list[str]
    columns: list[pa.Array]
    line_numbers: np.ndarray
    notes: tuple[str, ...] = ()

    def get_cells(self, column: str) -> pa.Array:
        """Return the cells of the column called `column`."""
        return self.columns[self.header.index(column)]


def check_size(name: str, row_count: int = 0, column_count: int = 0, byte_count: int = 0) -> None:
    """Raise an InputError if the table `name` exceeds a size limit."""
    sizes = [
        (byte_count, MAX_BYTES, "bytes"),
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ]
    for size, limit, unit in sizes:
        if size > limit:
            raise InputError(
                f"{name} is past the limit of {limit:,} {unit}. Save the part that you need."
            )


def count_filled_cells(row: Sequence[str]) -> int:
    """Return the number of cells in `row` that are not blank."""
    return sum(map(bool, map(str.strip, row)))


def find_header_index(rows: Sequence[Sequence[str]]) -> int | None:
    """Return the first row that is about as full as the fullest, since titles are sparser."""
    filled_counts = [count_filled_cells(row) for row in rows]
    for index, filled_count in enumerate(filled_counts):
        if filled_count < 2:
            continue
        has_blank_corner = not rows[index][0].strip()
        if filled_count + has_blank_corner >= MIN_HEADER_FILL * max(filled_counts):
            return index
    return None


def make_no_table_error(name: str) -> InputError:
    """Return the error for a file in which no header was found."""
    return InputError(
        f"{name} holds no table. It needs a header and at least two columns, separated by "
        "commas, semicolons or tabs."
    )


def combine_chunks(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return `cells` as one contiguous array."""
    if isinstance(cells, pa.ChunkedArray):
        return cells.combine_chunks()
    return cells
