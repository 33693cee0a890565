"""Interpret the names of visits, such as `bl`, `m06` or `month_12_arm_1`."""

import re

import numpy as np
import pandas as pd

from harness.data.column_matching import normalize_column_name, normalize_values
from harness.data.key_columns import DAYS_PER_MONTH

DECORATION = re.compile(
    r"^ses_|_arm_\d+$|_(visit|follow_?up|fu)(?=$|_arm)|^visit_(?=\D)"
    r"|^(follow_?up|fu)_(?=\d+_?[mywd]|[a-z]+_?\d)"
)
BASELINE = re.compile(r"bl|base_?line|initial|basis|basal|pre")
SCREENING = re.compile(r"sc|scmri|screen|screening|enroll?ment")
CONTINUATION = "init"  # The first visit of a later phase, after which years are counted anew.
UNIT = r"m|mo|months?|y|yrs?|years?|d|days?|w|wks?|weeks?"
TIMED = re.compile(rf"(?P<unit>{UNIT})_?(?P<count>\d+)")
TIMED_REVERSED = re.compile(rf"(?P<count>\d+)_?(?P<unit>{UNIT})")
NUMBERED = re.compile(r"(v|t|tp|visit|time_?point|wave|session|fu|follow_?up)_?\d+")
MONTHS_PER_INITIAL = {"m": 1.0, "y": 12.0, "d": 1 / DAYS_PER_MONTH, "w": 7 / DAYS_PER_MONTH}


def _strip_decoration(visit: str) -> str:
    return DECORATION.sub("", normalize_column_name(visit))


def _parse_visit(visit: str) -> tuple[float, str]:
    """Return the months since baseline or NaN, and the kind: a unit's initial, or a word."""
    name = _strip_decoration(visit)
    if BASELINE.fullmatch(name):
        return 0.0, "baseline"
    if SCREENING.fullmatch(name):
        return 0.0, "screening"
    if name == CONTINUATION:
        return 0.0, CONTINUATION
    match = TIMED.fullmatch(name) or TIMED_REVERSED.fullmatch(name)
    if match is None:
        return np.nan, ""
    initial = match["unit"][0]
    return int(match["count"]) * MONTHS_PER_INITIAL[initial], initial


def is_visit_name(value: object) -> bool:
    """Return whether `value` is written like the name of a visit."""
    name = str(value)
    return bool(_parse_visit(name)[1] or NUMBERED.fullmatch(_strip_decoration(name)))


def is_baseline_name(value: object) -> bool:
    """Return whether `value` names the baseline visit in words."""
    return _parse_visit(str(value))[1] == "baseline"


def parse_visits(visits: pd.Series, subject_keys: pd.Series) -> pd.DataFrame:
    """Return for each row its `months` or NaN, a `visit_key` for joins, and two flags.

    The flags are `is_screening`, and `is_day_code` for a name such as `d0129`.
    """
    names = visits.dropna().unique()
    if not len(names):
        flags = {"is_screening": False, "is_day_code": False}
        return pd.DataFrame({"months": np.nan, "visit_key": visits, **flags})
    parsed = pd.DataFrame([_parse_visit(name) for name in names], names, ["months", "kind"])
    months = visits.map(parsed["months"]).astype(float)
    kinds = visits.map(parsed["kind"]).astype("str")
    is_continuation = kinds == CONTINUATION
    if is_continuation.any():
        has_earlier_phase = subject_keys.isin(
            subject_keys[kinds.isin(["baseline", "screening", "m"])]
        )
        is_continuing = has_earlier_phase & subject_keys.isin(subject_keys[is_continuation])
        months = months.mask(is_continuing & kinds.isin([CONTINUATION, "y"]))
    timed_keys = months.map({value: f"month {value:g}" for value in months.dropna().unique()})
    visit_keys = timed_keys.astype("str").mask(is_continuation).fillna(normalize_values(visits))
    return pd.DataFrame(
        {
            "months": months,
            "visit_key": visit_keys,
            "is_screening": kinds == "screening",
            "is_day_code": kinds == "d",
        }
    )


def parse_visit_numbers(visits: pd.Series) -> pd.Series:
    """Return the numbers of visits that form one series, such as V1, V2; else all missing."""
    names = pd.Series(visits.dropna().unique(), dtype="str")
    if names.empty:
        return pd.Series(np.nan, visits.index)
    parts = names.str.extract(r"(?i)^(\D*?)(-?\d+(?:\.\d+)?)(?:_arm_\d+)?$")
    is_series = parts[0].str.casefold().nunique() == 1 and parts[1].notna().all()
    if not is_series:
        return pd.Series(np.nan, visits.index)
    numbers = parts[1].astype(float)
    numbers = numbers.where(parts[0] == "", numbers.abs())  # In "ses-2" the dash is a separator.
    return visits.map(numbers.set_axis(names)).astype(float)
