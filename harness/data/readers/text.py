"""Read delimited text."""

import csv
import io
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from harness.data.readers.raw_table import (
    PREVIEW_ROWS,
    RawTable,
    check_size,
    count_filled_cells,
    find_header_index,
    make_no_table_error,
)
from harness.exceptions import InputError

DEFAULT_ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # In this order, after any byte-order mark.
# On a tie the earlier one wins: the commas of a semicolon file are decimal commas.
SEPARATORS = "\t;|,"
BLOCK_BYTES = 1 << 28


class PreviewRow(NamedTuple):
    """One of the first rows, and the number of its last line."""

    cells: list[str]
    line_number: int


def read_text(name: str, stem: str, content: bytes, encoding: str | None) -> RawTable:
    """Read the delimited text in `content`. The separator and the header row are detected."""
    line_count = content.count(b"\n")
    check_size(name, line_count - PREVIEW_ROWS, byte_count=len(content))
    content = _decode(name, content, encoding).encode()
    head = b"".join(islice(io.BytesIO(content), 2 * PREVIEW_ROWS)).decode()
    if "\0" in head:
        raise InputError(f"{name} is not text: it holds NUL characters. Save it as CSV or xlsx.")

    separator, preview = _detect_separator(head)
    header_index = find_header_index([row.cells for row in preview])
    if header_index is None:
        raise make_no_table_error(name)
    header, header_line = preview[header_index]
    body = preview[header_index + 1 :]
    if not any(count_filled_cells(row.cells) for row in body):
        return RawTable(name, stem, header, [], np.arange(0))

    width = _get_modal_width(body)[1] or len(header)
    check_size(name, line_count - PREVIEW_ROWS, width)
    columns, line_numbers = _read_cells(name, content, separator, header_line, width)
    if _has_row_names(header, columns):
        header = ["", *header]
    if any(header[width:]) or any(map(_has_text, columns[len(header) :])):
        raise InputError(
            f"The header of {name} (line {header_line}) has {len(header)} cells, but its rows "
            f"have {width}. Name every column, and quote any cell that holds {separator!r}."
        )
    width = min(width, len(header))
    return RawTable(name, stem, header[:width], columns[:width], line_numbers)


def _decode(name: str, content: bytes, encoding: str | None) -> str:
    if encoding is None:
        return UnicodeDammit(content, user_encodings=DEFAULT_ENCODINGS).unicode_markup or ""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--encoding {encoding} cannot decode {name}: {error}.") from error


def _read_preview(text: str, separator: str) -> list[PreviewRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
    try:
        return [PreviewRow(cells, reader.line_num) for cells in islice(reader, PREVIEW_ROWS)]
    except csv.Error:  # With the wrong separator, a wide row is one oversized cell.
        return []


def _get_modal_width(rows: list[PreviewRow]) -> tuple[int, int]:
    """Return how many rows have the commonest width above one, and that width."""
    width_counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(((count, width) for width, count in width_counts.items()), default=(0, 0))


def _detect_separator(head: str) -> tuple[str, list[PreviewRow]]:
    """Return the separator that gives the most rows one width, and the rows that it gives."""
    candidates = [separator for separator in SEPARATORS if separator in head]
    previews = {separator: _read_preview(head, separator) for separator in candidates}
    row_counts = {separator: _get_modal_width(rows)[0] for separator, rows in previews.items()}
    if any(row_counts.values()):
        separator = max(row_counts, key=row_counts.__getitem__)
        return separator, previews[separator]
    separator = " " if head.startswith('"') else ","  # The default of R's write.table is a space.
    return separator, _read_preview(head, separator)


def _has_text(cells: pa.Array) -> bool:
    return bool(pc.any(pc.not_equal(cells, "")).as_py())


def _has_row_names(header: list[str], columns: list[pa.Array]) -> bool:
    """R writes unique row names in a first column that has no header cell."""
    if len(columns) != len(header) + 1 or not _has_text(columns[-1]):
        return False
    names = columns[0].filter(pc.not_equal(columns[0], ""))
    return len(names.unique()) == len(names)


def _read_cells(
    name: str, content: bytes, separator: str, skipped_line_count: int, width: int
) -> tuple[list[pa.Array], np.ndarray]:
    ragged_rows: list[Any] = []

    def skip_ragged_row(row: Any) -> str:
        ragged_rows.append(row)
        return "skip"

    column_names = [str(index) for index in range(width)]
    read_options = pyarrow.csv.ReadOptions(
        column_names=column_names,
        skip_rows=skipped_line_count,
        use_threads=False,
        block_size=BLOCK_BYTES,
    )
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=skip_ragged_row,
    )
    column_types = dict.fromkeys(column_names, pa.string())
    convert_options = pyarrow.csv.ConvertOptions(column_types=column_types)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content), read_options, parse_options, convert_options
    )
    for row in ragged_rows:
        if row.text.strip(f"{separator} \t\r\n\x1a"):
            raise InputError(
                f"Line {row.number} of {name} has {row.actual_columns} cells, not {width}. "
                f"Correct or remove that line, and quote any cell that holds {separator!r}."
            )
    all_line_numbers = np.arange(len(table) + len(ragged_rows)) + skipped_line_count + 1
    line_numbers = np.setdiff1d(all_line_numbers, [row.number for row in ragged_rows])
    return [column.combine_chunks() for column in table.columns], line_numbers
