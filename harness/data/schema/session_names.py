"""Split names that hold both a subject and a session, such as `K01_tp2` or `talk_K01_3`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.data.schema.clustering import MAX_MEAN_GROUP_SIZE, has_constant_labels

SESSION_KEYWORD = (
    r"(?:ses|session|visit|tp|timepoint|fu|follow-?up)[\s._-]?[a-z]?\d+"
    r"|(?:ses-)?(?:bl|baseline|screening)|mr\d|d\d{4}"
)
# A single letter may also stand for something else, such as male or a twin.
AMBIGUOUS_KEYWORD = r"[vmty]\d+|sc|bl|baseline"
SESSION_TEMPLATE = r"(?is)^(.+?)(?:_(?:mr|av45|pib|fdg|av1451|uds\w\d))?[\s._-]({})(?:[\s._-].*)?$"
FIELD_BOUNDARY = re.compile(r"[\s._/\\:#|@~-]+|(?<=\d)(?=[^\W\d_])")
MAX_FIELDS = 8
MIN_SUBJECTS = 5
PREVIEW_NAMES = 200


class SessionSplit(NamedTuple):
    """Each row's subject and its session. The session is missing if it is not a point in time."""

    subjects: pd.Series
    sessions: pd.Series


def split_session_names(names: pd.Series, labels: np.ndarray) -> SessionSplit | None:
    """Return the subject and the session in each of `names`, or None if they name subjects.

    `labels` has each row's class index, and -1 where it is unknown.
    """
    preview = names.dropna().head(PREVIEW_NAMES)
    if not any(FIELD_BOUNDARY.search(name) for name in preview):
        return None
    if preview.str.contains(".long.", regex=False).any():  # FreeSurfer: SCAN.long.TEMPLATE.
        scans = names.str.replace(r"\.long\..*", "", regex=True)
        sessions = _split_at_keyword(scans, f"{SESSION_KEYWORD}|{AMBIGUOUS_KEYWORD}").sessions
        return SessionSplit(names.str.replace(r".*\.long\.", "", regex=True), sessions)

    split = _split_at_keyword(names, SESSION_KEYWORD)
    if split.sessions.count() > 0.2 * names.count() and _are_subjects(split.subjects):
        return _split_at_keyword(names, f"{SESSION_KEYWORD}|{AMBIGUOUS_KEYWORD}")
    if names.nunique() < 0.8 * names.count():
        return None
    split = _split_at_keyword(names, AMBIGUOUS_KEYWORD)
    if _has_shared_sessions(split) or _is_label_constant(split.subjects, names, labels):
        return split
    stems = [stem for stem in _list_stems(names) if _is_label_constant(stem, names, labels)]
    if not stems:
        return None
    return SessionSplit(
        min(stems, key=pd.Series.nunique), pd.Series(index=names.index, dtype="str")
    )


def _split_at_keyword(names: pd.Series, keyword: str) -> SessionSplit:
    parts = names.str.extract(SESSION_TEMPLATE.format(keyword))
    return SessionSplit(parts[0].fillna(names), parts[1])


def _are_subjects(stems: pd.Series) -> bool:
    stem_count = stems.nunique()
    if stem_count < stems.count() / MAX_MEAN_GROUP_SIZE:
        return False
    return stem_count >= MIN_SUBJECTS or bool(stems.dropna().str.contains(r"\d").all())


def _has_shared_sessions(split: SessionSplit) -> bool:
    """Return whether many subjects go through the same few visits, from the first on."""
    subject_count = split.subjects.nunique()
    session_sizes = split.sessions.value_counts()
    if not 1 < len(session_sizes) <= subject_count / 2 or subject_count < 2 * MIN_SUBJECTS:
        return False
    is_first = session_sizes.index.str.fullmatch(r"(?i)bl|baseline|sc|[vt]0*1|[vmty]0+")
    return bool(session_sizes[is_first].sum() >= 0.8 * subject_count)


def _is_label_constant(stems: pd.Series, names: pd.Series, labels: np.ndarray) -> bool:
    stem_count = stems.nunique()
    if not MIN_SUBJECTS <= stem_count < names.nunique() or not _are_subjects(stems):
        return False
    return has_constant_labels(pd.factorize(stems)[0], labels)


def _list_stems(names: pd.Series) -> Iterator[pd.Series]:
    """Yield the names without one field, or without their last several fields."""
    fields = names.dropna().map(lambda name: FIELD_BOUNDARY.split(name)[:MAX_FIELDS])
    field_count = fields.map(len).max()
    spans = [(index, index + 1) for index in range(field_count)]
    spans += [(index, field_count) for index in range(1, field_count - 1)]
    for start, stop in spans:
        stems = ["_".join(parts[:start] + parts[stop:]) or "_".join(parts) for parts in fields]
        yield pd.Series(stems, fields.index, dtype="str").reindex(names.index)
