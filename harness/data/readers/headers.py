"""Give every column one unique name, wherever the file keeps its names."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from harness.data.column_matching import (
    FULL_WIDTH_TO_ASCII,
    normalize_column_name,
)
from harness.data.readers.raw_table import UNNAMED_PREFIX, RawTable

OLINK_HEADER_ROWS = 10
OLINK_METADATA_ROWS = {"panel", "assay", "uniprot_id", "uniprot", "olinkid", "unit"}
OLINK_FOOTER_PREFIXES = ("lod", "missing_data", "normalization", "max_lod", "plate_lod", "assay_w")


def transpose_table(table: RawTable) -> RawTable:
    """Return `table` with one row for each of its columns but the first."""
    name_cells, *subject_columns = [column.cast(pa.string()) for column in table.columns]
    subject_count = len(subject_columns)
    cells = pa.concat_arrays([column.cast(pa.large_string()) for column in subject_columns])
    row_major_order = np.arange(len(cells)).reshape(subject_count, -1).T.ravel()
    cells = cells.take(row_major_order)
    columns = [pa.array(table.header[1:], pa.string())]
    for start in range(0, len(cells), subject_count):
        columns.append(cells.slice(start, subject_count).cast(pa.string()))
    header = [table.header[0] or "subject", *name_cells.fill_null("").to_pylist()]
    return replace(table, header=header, columns=columns, line_numbers=np.arange(subject_count) + 2)


def flatten_olink_header(table: RawTable) -> RawTable:
    """Head the columns of Olink's wide export by their assays. Other tables are unchanged."""
    first_cells = table.columns[0].cast(pa.string()).fill_null("")
    top_cells = [table.header[0], *first_cells[:OLINK_HEADER_ROWS].to_pylist()]
    row_titles = [normalize_column_name(cell) for cell in top_cells]
    if "assay" not in row_titles or "olinkid" not in row_titles:
        return table
    assay_index = row_titles.index("assay") - 1
    assays = table.header
    if assay_index >= 0:
        assays = [column[assay_index].as_py() or "" for column in table.columns]

    sample_indices = []
    for index, cell in enumerate(first_cells.to_pylist()):
        title = normalize_column_name(cell)
        if title not in OLINK_METADATA_ROWS and not title.startswith(OLINK_FOOTER_PREFIXES):
            sample_indices.append(index)
    return replace(
        table,
        header=["SampleID", *assays[1:]],
        columns=[column.take(sample_indices) for column in table.columns],
        line_numbers=table.line_numbers[sample_indices],
        notes=(*table.notes, f"{table.name} was read as an Olink export, one column per assay."),
    )


def make_header_unique(table: RawTable) -> RawTable:
    """Name unnamed columns, drop exact copies, and number the other repeats of a name."""
    columns: dict[str, pa.Array] = {}
    occurrences: Counter[str] = Counter()
    notes = list(table.notes)
    for index, (cell, cells) in enumerate(zip(table.header, table.columns)):
        name = " ".join(cell.translate(FULL_WIDTH_TO_ASCII).split())
        name = name or f"{UNNAMED_PREFIX}{index + 1}"
        if name in columns and columns[name].equals(cells):
            continue
        unique_name = name
        while unique_name in columns:
            occurrences[name] += 1
            unique_name = f"{name} ({occurrences[name] + 1})"
        if unique_name != name and occurrences[name] == 1:
            notes.append(f"{table.name} repeats the column {name!r}; the next is {unique_name!r}.")
        columns[unique_name] = cells
    return replace(table, header=list(columns), columns=list(columns.values()), notes=tuple(notes))
