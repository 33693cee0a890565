"""Match column names and values in the ways that people spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import lru_cache

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.exceptions import InputError
from harness.utils.formatting import format_item_list, make_unknown_name_error

MAX_CACHED_NAMES = 250_000
SEPARATORS = re.compile(r"[\s._\-:]+")
TOKEN_BOUNDARIES = re.compile(
    r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]|[0-9])|(?<=[0-9])(?=[A-Za-z])|[()\[\],/]"
)
GLOB_TOKEN = re.compile(r"\[[^\[\]\\]+\]|[^\w\s\x80-\U0010ffff]")  # A set, or ASCII punctuation.
# Full-width digits, letters and punctuation, and the ideographic space.
FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}


@lru_cache(maxsize=MAX_CACHED_NAMES)
def normalize_column_name(name: str) -> str:
    """Return `name` in lower case, with one underscore for each run of separators."""
    return SEPARATORS.sub("_", name.casefold()).strip("_")


@lru_cache(maxsize=MAX_CACHED_NAMES)
def tokenize_column_name(name: str) -> str:
    """Like `normalize_column_name`, but also split camelCase, digits and brackets."""
    return normalize_column_name(TOKEN_BOUNDARIES.sub("_", name))


def normalize_value(value: object) -> str:
    """Return a cell's text without letter case, stray spaces or a spreadsheet's trailing ".0"."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def normalize_values(column: pd.Series) -> pd.Series:
    """Apply `normalize_value` to each known value of `column`."""
    codes, levels = pd.factorize(column)
    normalized = pd.array([normalize_value(level) for level in levels.tolist()], dtype="str")
    return pd.Series(normalized.take(codes, allow_fill=True), column.index, name=column.name)


def match_values(column: pd.Series, values: Iterable[str]) -> pd.Series:
    """Return a mask of the cells of `column` that equal any of `values`, however spelled."""
    return normalize_values(column).isin([normalize_value(value) for value in values])


@lru_cache(maxsize=1000)
def _translate_globs(globs: tuple[str, ...]) -> str:
    """Return one RE2 pattern, which unlike `fnmatch` is quick on very many names."""
    alternatives = [normalize_column_name(part) for glob in globs for part in glob.split("|")]
    patterns = [GLOB_TOKEN.sub(_translate_glob_token, glob) for glob in alternatives]
    return f"(?s)^(?:{'|'.join(patterns)})$"


def _translate_glob_token(match: re.Match[str]) -> str:
    token = match[0]
    if len(token) > 1:
        return token.replace("[!", "[^").replace("0_9", "0-9")  # Normalising replaced the dash.
    return {"*": ".*", "?": "."}.get(token) or re.escape(token)


@lru_cache(maxsize=16)
def _build_spellings(columns: tuple[str, ...]) -> pa.Array:
    """Return the normalised names, followed by the tokenised ones."""
    spellings = [*map(normalize_column_name, columns), *map(tokenize_column_name, columns)]
    return pa.array(spellings, pa.string())


def match_columns(globs: Sequence[str], columns: Iterable[str]) -> list[str]:
    """Return the `columns` that match any of a layout's `globs`."""
    if not globs:
        return []
    names = tuple(columns.tolist() if isinstance(columns, pd.Index) else columns)
    if not names:
        return []
    matches = pc.match_substring_regex(_build_spellings(names), _translate_globs(tuple(globs)))
    is_match = matches.to_numpy(zero_copy_only=False).reshape(2, -1).any(axis=0)
    return [names[index] for index in is_match.nonzero()[0]]


def rank_matching_columns(globs: Sequence[str], columns: Iterable[str]) -> list[str]:
    """Like `match_columns`, but in the order of `globs` and then of the names."""
    matching_columns = sorted(match_columns(globs, columns))
    if len(matching_columns) < 2:
        return matching_columns
    ranked_columns = []
    for glob in globs:
        ranked_columns += match_columns([glob], matching_columns)
    return list(dict.fromkeys(ranked_columns))


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """Return the column that the user means by `name`, if there is one."""
    candidates = list(columns)
    if name in candidates:
        return name
    normalized_name = normalize_column_name(name)
    for column in candidates:
        if normalize_column_name(column) == normalized_name:
            return column
    return None


def require_column(name: str, columns: Iterable[str], flag: str) -> str:
    """Like `find_column`, but raise an InputError about `flag` if there is no such column."""
    candidates = list(columns)
    column = find_column(name, candidates)
    if column is None:
        raise InputError(f"{flag}: {make_unknown_name_error('column', name, candidates)}")
    return column


def expand_globs(globs: Iterable[str], columns: Iterable[str], flag: str | None) -> list[str]:
    """Return the columns that the user's globs match.

    A glob is first tried as a literal name, and then as a comma-separated list of patterns. One
    that matches nothing is an error about `flag`, unless `flag` is None.
    """
    matches = []
    candidates: list[str] = []
    for glob in globs:
        candidates = candidates or list(columns)
        parts = [glob] if find_column(glob, candidates) else glob.split(",")
        for part in map(str.strip, parts):
            part_matches = _expand_glob(part, candidates)
            if flag and not part_matches:
                raise InputError(
                    f"{flag}: {part!r} matches no column. "
                    f"The columns are: {format_item_list(candidates, 20)}."
                )
            matches += part_matches
    return list(dict.fromkeys(matches))


def _expand_glob(glob: str, columns: list[str]) -> list[str]:
    literal_match = find_column(glob, columns)
    if literal_match:
        return [literal_match]
    pattern = re.compile(translate(glob), re.IGNORECASE)
    return [column for column in columns if pattern.match(column)]
