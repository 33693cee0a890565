"""Read DataFrames, and the formats that a library reads into one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from harness.data.readers.raw_table import RawTable, check_size, combine_chunks
from harness.exceptions import InputError

PYREADSTAT_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_frame(frame: pd.DataFrame, name: str = "table", stem: str = "table") -> RawTable:
    """Read a DataFrame. A named or textual index becomes a column."""
    check_size(name, *frame.shape)
    if frame.empty:
        raise InputError(f"The {name} is empty.")
    if any(frame.index.names) or pd.api.types.is_string_dtype(frame.index):
        is_copy_of_columns = all(level in frame.columns for level in frame.index.names)
        frame = frame.reset_index(drop=is_copy_of_columns, allow_duplicates=True)
    header = [str(column) for column in frame.columns]
    columns = [_convert_to_arrow(column) for _, column in frame.items()]
    return RawTable(name, stem, header, columns, np.arange(len(frame)) + 1)


def _convert_to_arrow(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind not in "iuf":
        column = column.astype("str")
    return combine_chunks(pa.array(column, from_pandas=True))


def read_parquet(path: Path) -> RawTable:
    """Read a Parquet file."""
    metadata = pyarrow.parquet.read_metadata(path)
    check_size(path.name, metadata.num_rows, metadata.num_columns)
    return read_frame(pd.read_parquet(path), path.name, path.stem)


def read_statistics_file(path: Path, encoding: str | None) -> RawTable:
    """Read an SPSS, Stata or SAS file. A fully labelled variable is read as its labels."""
    import pyreadstat

    read = getattr(pyreadstat, PYREADSTAT_READERS[path.suffix.lower()])
    try:
        _, metadata = read(str(path), metadataonly=True, encoding=encoding)
        check_size(path.name, metadata.number_rows or 0, metadata.number_columns)
        frame, metadata = read(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"Cannot read {path}: {error}. Save it again, or as CSV.") from error
    for column, labels in metadata.variable_value_labels.items():
        if frame[column].dropna().isin(list(labels)).all():
            frame[column] = frame[column].map(labels)
    return read_frame(frame, path.name, path.stem)
