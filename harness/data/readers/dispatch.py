"""Choose the reader for each source."""

import csv
import gzip
import zlib
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import python_calamine

from harness.data.column_matching import find_column
from harness.data.readers import frames, headers, raw_table, text, workbook
from harness.data.readers.raw_table import RawTable, check_size
from harness.exceptions import InputError
from harness.settings import InputSettings
from harness.utils.formatting import make_unknown_name_error

Source: TypeAlias = str | pd.DataFrame

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
READ_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    csv.Error,
    pa.ArrowException,
    python_calamine.CalamineError,
)


def read_tables(sources: Sequence[Source], settings: InputSettings) -> list[RawTable]:
    """Read files and DataFrames into tables with unique stems and column names."""
    tables = []
    for source in sources:
        if isinstance(source, pd.DataFrame):
            tables.append(frames.read_frame(source))
        else:
            tables += _read_file(Path(source), settings)
    tables = [_normalize_table(table, settings.transpose) for table in tables]
    return _make_stems_unique(tables)


def check_requested_sheets(sources: Sequence[Source], requested_sheets: Sequence[str]) -> None:
    """Raise an InputError if a requested sheet is in none of the workbooks."""
    if not requested_sheets:
        return
    sheet_names = []
    for source in sources:
        if isinstance(source, str) and source.lower().endswith(WORKBOOK_SUFFIXES):
            try:
                sheet_names += workbook.list_sheets(Path(source))
            except READ_ERRORS:
                return  # `read_tables` reports the cause.
    if not sheet_names:
        raise InputError("--sheet needs a workbook, and none was given. Drop --sheet.")
    for name in requested_sheets:
        if find_column(name, sheet_names) is None:
            raise InputError(f"--sheet: {make_unknown_name_error('sheet', name, sheet_names)}")


def _read_file(path: Path, settings: InputSettings) -> list[RawTable]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    byte_count = path.stat().st_size
    if byte_count <= len(BOM_UTF8):
        raise InputError(f"{path} is empty. Save the table again.")
    check_size(path.name, byte_count=byte_count)
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOK_SUFFIXES:
            return workbook.read_workbook(path, settings.sheet)
        if suffix in PARQUET_SUFFIXES:
            return [frames.read_parquet(path)]
        if suffix in frames.PYREADSTAT_READERS:
            return [frames.read_statistics_file(path, settings.encoding)]
        is_compressed = suffix == ".gz"
        open_file = gzip.open if is_compressed else open
        with open_file(path, "rb") as file:
            content = file.read(raw_table.MAX_BYTES + 1)
        stem = Path(path.stem).stem if is_compressed else path.stem
        return [text.read_text(path.name, stem, content, settings.encoding)]
    except READ_ERRORS as error:
        raise InputError(f"Cannot read {path}: {error}. Save it again as CSV or xlsx.") from error


def _normalize_table(table: RawTable, transpose: bool) -> RawTable:
    if not len(table.line_numbers):
        raise InputError(f"{table.name} has a header but no rows.")
    table = headers.flatten_olink_header(table)
    if transpose:
        table = headers.transpose_table(table)
    check_size(table.name, len(table.line_numbers), len(table.header))
    return headers.make_header_unique(table)


def _make_stems_unique(tables: list[RawTable]) -> list[RawTable]:
    stem_counts = Counter(table.stem.casefold() for table in tables)
    renamed_tables = []
    for number, table in enumerate(tables, 1):
        stem = table.stem.replace("+", "_")  # A plus joins modalities in --features.
        if stem_counts[table.stem.casefold()] > 1:
            stem += str(number)
        renamed_tables.append(replace(table, stem=stem))
    return renamed_tables
