"""Read the data sheets of a workbook."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import python_calamine

from harness.data.column_matching import find_column, normalize_column_name
from harness.data.parsing import parse_numbers
from harness.data.readers.raw_table import (
    PREVIEW_ROWS,
    RawTable,
    check_size,
    find_header_index,
    make_no_table_error,
)
from harness.exceptions import InputError
from harness.utils.formatting import format_flag, format_item_list

SHEET_COLUMN = "sheet"
MIN_DATA_SHEET_ROWS = 5


def list_sheets(path: Path) -> list[str]:
    """Return the names of all worksheets, hidden ones too."""
    return list(python_calamine.load_workbook(path).sheet_names)


def read_workbook(path: Path, requested_sheets: Sequence[str]) -> list[RawTable]:
    """Read the `requested_sheets` that the workbook has, or else its only data sheet.

    Requested sheets with the same columns are stacked, with their names in a column `sheet`.
    """
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
        check_size(path.name, byte_count=unpacked_bytes)
    workbook = python_calamine.load_workbook(path)
    matches = [find_column(name, workbook.sheet_names) for name in requested_sheets]
    sheet_names = list(dict.fromkeys(filter(None, matches)))
    if not sheet_names:
        return [_read_only_data_sheet(workbook, path)]

    tables_by_columns: dict[frozenset[str], dict[str, RawTable]] = defaultdict(dict)
    for sheet_name in sheet_names:
        table = _read_sheet(workbook, path, sheet_name)
        if table is None:
            raise make_no_table_error(f"{path.name} [{sheet_name}]")
        if len(sheet_names) > 1:
            table = replace(table, stem=sheet_name)
        column_names = frozenset(map(normalize_column_name, filter(None, table.header)))
        tables_by_columns[column_names][sheet_name] = table
    return [_stack_sheets(path, tables) for tables in tables_by_columns.values()]


def _read_only_data_sheet(workbook: python_calamine.CalamineWorkbook, path: Path) -> RawTable:
    tables = {}
    for sheet in workbook.sheets_metadata:
        is_visible = sheet.visible == python_calamine.SheetVisibleEnum.Visible
        if is_visible and sheet.typ == python_calamine.SheetTypeEnum.WorkSheet:
            table = _read_sheet(workbook, path, sheet.name)
            if table is not None:
                tables[sheet.name] = table
    if not tables:
        raise make_no_table_error(path.name)
    largest = max(tables.values(), key=lambda table: len(table.header) * len(table.line_numbers))
    data_sheets = [name for name, table in tables.items() if _is_data_sheet(table, largest)]
    if len(data_sheets) > 1:
        flags = " ".join(format_flag("sheet", name) for name in data_sheets)
        raise InputError(
            f"{path.name} has {len(data_sheets)} sheets of data: {format_item_list(data_sheets)}. "
            f"Choose one with --sheet NAME, or stack or join them with: {flags}"
        )
    table = tables[data_sheets[0]] if data_sheets else largest
    if len(workbook.sheet_names) == 1:
        return replace(table, name=path.name)
    return replace(table, notes=(f"The only visible sheet of data was read: {table.name}.",))


def _is_data_sheet(table: RawTable, largest: RawTable) -> bool:
    """A cover sheet or a code book has no column of numbers, and no column of the data."""
    shared_columns = set(filter(None, table.header)) & set(largest.header)
    if table is not largest and shared_columns and len(table.line_numbers):
        return True
    number_counts = (np.isfinite(parse_numbers(cells)).sum() for cells in table.columns)
    min_number_count = max(MIN_DATA_SHEET_ROWS, len(table.line_numbers) / 2)
    return any(count >= min_number_count for count in number_counts)


def _read_sheet(
    workbook: python_calamine.CalamineWorkbook, path: Path, sheet_name: str
) -> RawTable | None:
    name = f"{path.name} [{sheet_name}]"
    sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
    if not sheet.height:
        return None
    check_size(name, column_count=sheet.width)
    rows = []
    line_numbers = []
    # A stray cell can stretch the used range to the last row, so blank rows are not counted.
    for line_number, cells in enumerate(sheet.iter_rows(), 1):
        if cells.count("") < len(cells):
            rows.append([_format_cell(cell) for cell in cells])
            line_numbers.append(line_number)
            check_size(name, len(rows) - PREVIEW_ROWS, sheet.width)
    header_index = find_header_index(rows[:PREVIEW_ROWS])
    if header_index is None:
        return None
    columns = [pa.array(cells[1:], pa.string()) for cells in zip(*rows[header_index:])]
    body_line_numbers = np.array(line_numbers[header_index + 1 :])
    return RawTable(name, path.stem, rows[header_index], columns, body_line_numbers)


def _format_cell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell)
    if text[-4:-3] == ".":
        return f"{text}0"  # A fourth decimal, so that 1.234 is not taken for grouped thousands.
    return text.removesuffix(".0")


def _stack_sheets(path: Path, tables: dict[str, RawTable]) -> RawTable:
    first_table, *other_tables = tables.values()
    if not other_tables:
        return first_table
    parts = [[cells] for cells in first_table.columns]
    for table in other_tables:
        for column_parts, index in zip(parts, _align_headers(first_table.header, table.header)):
            blank_cells = pa.nulls(len(table.line_numbers), pa.string())
            column_parts.append(blank_cells if index is None else table.columns[index])
    row_counts = [len(table.line_numbers) for table in tables.values()]
    sheet_cells = pa.array(np.repeat(list(tables), row_counts), pa.string())
    return RawTable(
        name=f"{path.name} [{', '.join(tables)}]",
        stem=path.stem,
        header=[*first_table.header, SHEET_COLUMN],
        columns=[*map(pa.concat_arrays, parts), sheet_cells],
        line_numbers=np.arange(sum(row_counts)) + 2,
        notes=(f"{len(tables)} sheets were stacked; the column {SHEET_COLUMN!r} names each.",),
    )


def _align_headers(header: list[str], other_header: list[str]) -> list[int | None]:
    """Return the index in `other_header` of each name in `header`, pairing repeats in order."""
    indices_by_name = defaultdict(list)
    for index, name in reversed(list(enumerate(other_header))):
        indices_by_name[normalize_column_name(name)].append(index)
    indices: list[int | None] = []
    for name in header:
        candidates = indices_by_name[normalize_column_name(name)]
        indices.append(candidates.pop() if candidates else None)
    return indices
