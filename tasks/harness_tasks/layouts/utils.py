"""What the layouts' `prepare` functions share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    PreparedTable = tuple[pd.DataFrame, dict[str, pd.Series]]

SECOND_DIAGNOSIS = "a second diagnosis"
CLINICAL_SCORE = "a clinical score that defines the diagnosis"
OUTCOME = "known only at follow-up"
METADATA = "metadata"


def index_columns(table: pd.DataFrame) -> dict[str, str]:
    """Return each column's name by its lower-case form, with underscores for dots."""
    return {column.casefold().replace(".", "_"): column for column in table.columns}


def read_numbers(column: pd.Series) -> pd.Series:
    """Return `column` as floats, with anything else missing."""
    import pandas as pd

    return pd.to_numeric(column, errors="coerce").astype(float)


def read_words(column: pd.Series) -> pd.Series:
    """Return `column` as lower-case text, with whole numbers written without decimals."""
    return column.astype("str").str.lower().str.removesuffix(".0")
