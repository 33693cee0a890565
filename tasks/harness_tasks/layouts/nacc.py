"""The tables of the National Alzheimer's Coordinating Center."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from harness import Layout
from harness_tasks.layouts.utils import (
    CLINICAL_SCORE,
    OUTCOME,
    SECOND_DIAGNOSIS,
    index_columns,
    read_numbers,
)

if TYPE_CHECKING:
    import pandas as pd

    from harness_tasks.layouts.utils import PreparedTable

# Each variable has its own codes for "not assessed" or "unknown".
UNKNOWN_CODES: dict[str, list[float]] = {
    "educ": [99],
    "naccmmse": [88, 95, 96, 97, 98],
    "naccne4s": [9],
    "naccapoe": [9],
    "naccsex": [8, 9],
    "hispanic": [9],
    "race": [99],
    "naccnihr": [99],
    "handed": [9],
    "naccbmi": [888.8],
    "height": [88.8],
    "weight": [888],
    "bpsys": [777, 888],
    "bpdias": [777, 888],
    "hrate": [888],
}
# Imaging variables use runs of eights or nines, such as 88.8888 and 9999.999.
IMAGING_CODE = re.compile(r"(8+\.8{3,}|9+\.9{3,}|888+\.8+|999+\.9+)\d?|8888|9999")
DATE_COLUMN = "NACC date"
DATE_PARTS = [
    ("visityr", "visitmo", "visitday"),
    ("csflpyr", "csflpmo", "csflpdy"),
    ("mriyr", "mrimo", "mridy"),
]
DEFAULT_DAY = 15


def prepare_nacc_table(table: pd.DataFrame) -> PreparedTable:
    """Blank the codes for unknown values, and compose the date from its three columns."""
    table = table.copy()
    for column, values in table.select_dtypes(float).items():
        candidates = values[values > 8].unique()
        codes = [value for value in candidates if IMAGING_CODE.fullmatch(f"{value:.12g}")]
        codes += UNKNOWN_CODES.get(column.casefold(), [])
        if codes:
            table[column] = values.mask(values.isin(codes))
    columns = index_columns(table)
    for names in DATE_PARTS:
        if all(name in columns for name in names[:2]):
            parts = table.reindex(columns=[columns.get(name, name) for name in names])
            return table.assign(**{DATE_COLUMN: _compose_dates(parts)}), {}
    return table, {}


def _compose_dates(parts: pd.DataFrame) -> pd.Series:
    import pandas as pd

    year, month, day = (read_numbers(values) for _, values in parts.items())
    day = day.where(day.between(1, 31), DEFAULT_DAY)
    year = year.where(year.between(1900, 2200))
    dates = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
    return dates.dt.strftime("%Y-%m-%d").astype("str")


NACC = Layout(
    "a NACC table",
    signature=["naccid"],
    roles={
        "label": ["naccudsd"],
        "site": ["naccadc"],
        "visit": ["naccvnum"],
        "days": ["naccfdys"],
        "date": [DATE_COLUMN],
        "age": ["naccage"],
        "sex": ["naccsex", "sex", "birthsex"],
        "apoe": ["naccne4s", "naccapoe"],
        "mmse": ["naccmmse"],
    },
    leave_out={
        "a date": (
            "visitmo visitday visityr birthmo birthyr mrimo mridy mriyr naccyod "
            "csf??yr csf??mo csf??dy"
        ).split(),
        "the visit": "naccavst naccnvst naccdays naccfdys naccmrdy packet formver".split(),
        SECOND_DIAGNOSIS: (
            "naccudsd normcog demented impnomci nacctmci naccmci* naccalz* naccetpr naccidem "
            "naccnorm probad* possad* naccadmd decage nacccogage"
        ).split(),
        OUTCOME: "naccdied naccmod naccdage naccautp naccnurp naccnr* naccds* naccint np*".split(),
        CLINICAL_SCORE: (
            "naccmmse naccmoc? memory orient judgment commun homehobb perscare comport cdr* "
            "logimem memunits craft* trail* digi* digfor* digbac* animals veg boston wais mint* "
            "uds* rey* cerad*"
        ).split(),
    },
    allow_list=(
        "naccage age sex naccsex birthsex educ race naccnihr hispanic handed naccne4s naccapoe "
        "apoe* naccbmi height weight bpsys bpdias hrate csfabeta csfptau csfttau naccicv naccbrnv "
        "naccwmvl *vol"
    ).split(),
    codes={"naccudsd": {"1": "CN", "2": "exclude", "3": "MCI", "4": "AD", "8": "exclude"}},
    missing_codes=[-4, -4.4],
    prepare=prepare_nacc_table,
)
LAYOUTS = [NACC]
