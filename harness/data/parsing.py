"""Interpret cells: missing values, assay limits, decimal commas and text.

A value beyond a limit that the cell does not state, such as `<LOD`, is read as an infinity.
`cleaning.censored_values` replaces it later.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.readers.raw_table import RawTable, combine_chunks
from harness.exceptions import InputError

SPREADSHEET_ERRORS = ["#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"]
BLANK_TOKENS = ["", "na", "n/a", "nan", "null", "<na>", "\\n", *SPREADSHEET_ERRORS]
DASH_TOKENS = ["-", "--", "–"]
# In a label or an identifier these could mean something, so only measurements lose them.
MISSING_VALUE_TOKENS = [*BLANK_TOKENS, *DASH_TOKENS, "n.a.", "none", "missing", ".", "—", "?"]
BLOCK_CELLS = 500_000
CAST_PROBE_CELLS = 2000

EXPONENT = r"([eE][+-]?\d+)?"
POSSIBLE_NUMBER = r"^[^a-df-zA-DF-Z]+$"
PLAIN_NUMBER = rf"^[+-]?(\d+\.?\d*|\.\d+){EXPONENT}$"
DECIMAL_COMMA = rf"^[+-]?((\d*|\d{{1,3}}(\.\d{{3}})+),\d+{EXPONENT}|\d{{1,3}}(\.\d{{3}}){{2,}})$"
GROUPED_BY_COMMAS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
AMBIGUOUS_SEPARATOR = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
NUMBER_FORMATTING = r"^(?:'|[<>≤≥]=?\s*)|(\d)(?:\s*[+%]$|[ '’\x{a0}\x{202f}](\d{3}))"
LIMIT_NAME = r"([lu]?lo[dq]|[lu]?lq|m?dl|(the )?(detection|quantification) limit|limit( of .*)?)"
BELOW_LIMIT = (
    rf"(?i)^((<=?|≤)\s*\pL.*|(below|under)\s*{LIMIT_NAME}|bl?lo[dq]|blq|bql|bdl|oor\s*<"
    r"|(not |non-?|un)detect(ed|able))$"
)
ABOVE_LIMIT = rf"(?i)^((>=?|≥)\s*\pL.*|(above|over)\s*{LIMIT_NAME}|au?loq|alq|aql|oor\s*>)$"
LOCALIZED_ERROR = r"^(#\S+[!?]|#N/?[A-Z]|Err:\d+)$"  # Such as #WERT! or #N/D.
FULL_WIDTH_CHARACTER = r"[\x{ff01}-\x{ff5e}\x{3000}]"


class ParsedCells(NamedTuple):
    """Each cell's value or NaN, whether it had a decimal comma, and whether it was a word."""

    values: np.ndarray
    has_decimal_comma: np.ndarray
    is_word: np.ndarray


def parse_table(
    table: RawTable, text_columns: Collection[str], missing_words: Sequence[str] = ()
) -> pd.DataFrame:
    """Like `parse_columns`, but without the empty rows."""
    frame = parse_columns(table, text_columns, missing_words)
    is_filled = frame.notna().to_numpy().any(axis=1)
    return frame if is_filled.all() else frame[is_filled]


def parse_columns(
    table: RawTable, text_columns: Collection[str], missing_words: Sequence[str] = ()
) -> pd.DataFrame:
    """Return the cells as a frame indexed by line number.

    Parameters
    ----------
    table : RawTable
    text_columns : collection of str
        Columns that stay text. Any other becomes float if it holds nothing but numbers.
    missing_words : sequence of str
        Further words or codes that mean a missing value, except in `text_columns`.
    """
    cells_by_name = dict(zip(table.header, table.columns))
    extra_tokens = [word.strip().lower() for word in missing_words]
    names = np.array([name for name in table.header if name not in text_columns], dtype=object)
    values = np.empty((len(names), len(table.line_numbers)))
    is_numeric = np.array([_has_numeric_type(cells_by_name[name]) for name in names], dtype=bool)
    needs_parsing = ~is_numeric
    for index in np.flatnonzero(is_numeric):
        values[index] = cells_by_name[names[index]].to_numpy(zero_copy_only=False)
        is_numeric[index] = not np.isinf(values[index]).any()
    if needs_parsing.any():
        tokens = [*MISSING_VALUE_TOKENS, *extra_tokens]
        parsed = _parse_text_columns(table, list(names[needs_parsing]), tokens)
        values[needs_parsing], is_numeric[needs_parsing] = parsed
    if missing_words:
        missing_codes = pd.to_numeric(list(missing_words), errors="coerce")
        values[np.isin(values, missing_codes)] = np.nan
    numbers = pd.DataFrame(values[is_numeric].T, columns=names[is_numeric], copy=False)

    texts = {}
    for name in cells_by_name.keys() - set(names[is_numeric]):
        cells = cells_by_name[name]
        tokens = BLANK_TOKENS
        if name not in text_columns:
            tokens = _get_category_missing_tokens(cells) + extra_tokens
        texts[name] = pd.Series(_clean_cells(cells, tokens), dtype="str")
    frame = pd.concat([numbers, pd.DataFrame(texts)], axis=1)[table.header]
    return frame.set_axis(table.line_numbers)


def parse_numbers(cells: pa.Array) -> np.ndarray:
    """Return the number in each cell, and NaN for anything else."""
    if _has_numeric_type(cells):
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    numbers = np.full(len(cells), np.nan)
    is_candidate = _match_cells(cells.cast(pa.string()), POSSIBLE_NUMBER)
    if is_candidate.any():
        text = _strip_number_formatting(_clean_cells(cells.filter(is_candidate), BLANK_TOKENS))
        numbers[is_candidate] = _parse_formatted_numbers(text)[0]
    return numbers


def coerce_to_numbers(column: pd.Series) -> pd.Series:
    """Return the numbers in a parsed column, with anything else missing."""
    if column.dtype.kind == "f":
        return column
    cells = combine_chunks(pa.array(column, pa.string(), from_pandas=True))
    return pd.Series(parse_numbers(cells), column.index).where(np.isfinite)


def coerce_to_text(column: pd.Series) -> pd.Series:
    """Return a parsed column as text, with whole numbers written without decimals."""
    if column.dtype.kind == "f":
        return column.astype("str").str.removesuffix(".0")
    return column


def _has_numeric_type(cells: pa.Array) -> bool:
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def _match_cells(cells: pa.Array, pattern: str) -> np.ndarray:
    matches = pc.match_substring_regex(cells, pattern).fill_null(False)
    return matches.to_numpy(zero_copy_only=False)


def _clean_cells(cells: pa.Array, missing_tokens: list[str]) -> pa.Array:
    text = cells.cast(pa.string())
    if not pc.all(pc.string_is_ascii(text)).as_py():
        is_full_width = _match_cells(text, FULL_WIDTH_CHARACTER)
        if is_full_width.any():
            text = pc.if_else(is_full_width, pc.utf8_normalize(text, "NFKC"), text)
    text = pc.utf8_trim_whitespace(text)
    is_missing = pc.is_in(pc.ascii_lower(text), pa.array(missing_tokens))
    return pc.if_else(is_missing, None, text)


def _get_category_missing_tokens(cells: pa.Array) -> list[str]:
    """Among categories "none" is a grade, and so is a dash beside a plus."""
    grades = ["none"]
    if _match_cells(cells.cast(pa.string()), r"^\s*\++\s*$").any():
        grades += DASH_TOKENS
    return [token for token in MISSING_VALUE_TOKENS if token not in grades]


def _strip_number_formatting(cells: pa.Array) -> pa.Array:
    """Remove assay limits (`>1700`, `89+`), percent signs and spaces between thousands."""
    for _ in range(2):  # The matches in "1 234 567" overlap.
        cells = pc.replace_substring_regex(cells, NUMBER_FORMATTING, r"\1\2")
    return pc.replace_substring(cells, "−", "-")


def _cast_plain_numbers(cells: pa.Array) -> np.ndarray:
    plain_cells = pc.if_else(_match_cells(cells, PLAIN_NUMBER), cells, None)
    return plain_cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _parse_formatted_numbers(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value or NaN, and whether it was read as having a decimal comma."""
    has_decimal_comma = _match_cells(cells, DECIMAL_COMMA)
    if has_decimal_comma.any():
        without_points = pc.replace_substring(cells, ".", "")
        cells = pc.if_else(has_decimal_comma, pc.replace_substring(without_points, ",", "."), cells)
    is_grouped = _match_cells(cells, GROUPED_BY_COMMAS)
    if is_grouped.any():
        cells = pc.if_else(is_grouped, pc.replace_substring(cells, ",", ""), cells)
    return _cast_plain_numbers(cells), has_decimal_comma


def _try_cast_numbers(cells: pa.Array) -> np.ndarray | None:
    """Return the values if every cell is a plain number or null, which needs no pattern."""
    try:
        cells[:CAST_PROBE_CELLS].cast(pa.float64())  # A failing cast is slow, so fail early.
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _parse_block(raw_cells: pa.Array, missing_tokens: list[str]) -> ParsedCells:
    has_decimal_comma = np.zeros(len(raw_cells), dtype=bool)
    cells = pc.if_else(pc.equal(raw_cells, ""), None, raw_cells)
    values = _try_cast_numbers(cells)
    if values is None:
        cells = _clean_cells(cells, missing_tokens)
        values = _try_cast_numbers(cells)
    if values is not None:
        return ParsedCells(values, has_decimal_comma, is_word=np.isinf(values))
    values = _cast_plain_numbers(cells)
    is_formatted = np.isnan(values) & cells.is_valid().to_numpy(zero_copy_only=False)
    formatted = cells.filter(is_formatted).dictionary_encode()
    numbers, has_comma = _parse_formatted_numbers(_strip_number_formatting(formatted.dictionary))
    numbers[_match_cells(formatted.dictionary, BELOW_LIMIT)] = -np.inf
    numbers[_match_cells(formatted.dictionary, ABOVE_LIMIT)] = np.inf
    values[is_formatted] = numbers[formatted.indices]
    has_decimal_comma[is_formatted] = has_comma[formatted.indices]
    is_word = is_formatted & np.isnan(values)
    is_word[is_formatted] &= ~_match_cells(formatted.dictionary, LOCALIZED_ERROR)[formatted.indices]
    return ParsedCells(values, has_decimal_comma, is_word)


def _parse_text_columns(
    table: RawTable, names: list[str], missing_tokens: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return values of shape (n_columns, n_rows), and which columns hold only numbers."""
    cells_by_name = dict(zip(table.header, table.columns))
    shape = (len(names), len(table.line_numbers))
    columns_per_block = max(1, BLOCK_CELLS // shape[1])
    parsed_blocks = []
    for start in range(0, len(names), columns_per_block):
        block_names = names[start : start + columns_per_block]
        block = pa.concat_arrays([cells_by_name[name].cast(pa.string()) for name in block_names])
        parsed_blocks.append(_parse_block(block, missing_tokens))
    parsed = ParsedCells(*(np.concatenate(parts).reshape(shape) for parts in zip(*parsed_blocks)))
    is_numeric = np.count_nonzero(parsed.is_word, axis=1) == 0
    if _has_clear_decimal_points(parsed, is_numeric):
        return parsed.values, is_numeric
    return _resolve_separators(table, names, parsed, is_numeric), is_numeric


def _has_clear_decimal_points(parsed: ParsedCells, is_numeric: np.ndarray) -> bool:
    """Return whether no comma occurs, and some point cannot be a thousands separator."""
    if parsed.has_decimal_comma[is_numeric].any():
        return False
    for index in np.flatnonzero(is_numeric):
        values = np.abs(parsed.values[index])
        if ((values > 0) & (values < 1)).any():
            return True
    return False


def _resolve_separators(
    table: RawTable, names: list[str], parsed: ParsedCells, is_numeric: np.ndarray
) -> np.ndarray:
    """Read "1,234" and "1.234" like the clear cases in their column, or else in the table."""
    cells_by_name = dict(zip(table.header, table.columns))
    values = parsed.values.copy()
    has_comma = parsed.has_decimal_comma
    is_fraction = np.isfinite(values) & (values != np.round(values)) & is_numeric[:, None]
    is_ambiguous = np.zeros(values.shape, dtype=bool)
    for index in np.flatnonzero(is_numeric & (is_fraction | has_comma).any(axis=1)):
        text = _strip_number_formatting(_clean_cells(cells_by_name[names[index]], BLANK_TOKENS))
        is_ambiguous[index] = _match_cells(text, AMBIGUOUS_SEPARATOR)

    # A vote is 1 for decimal commas, -1 for decimal points, and 0 without evidence.
    is_clear = is_fraction & ~is_ambiguous
    votes = np.sign((is_clear & has_comma).sum(axis=1) - (is_clear & ~has_comma).sum(axis=1))
    votes = np.where(votes, votes, np.sign(votes.sum()))[:, None]
    # A point is in doubt only beside whole numbers just short of a thousand, as in 987 and 1.234.
    has_hundreds = (~is_fraction & ~is_ambiguous & (np.abs(values) >= 100)).any(axis=1)
    is_undecided = is_ambiguous & (votes == 0) & (has_comma | has_hundreds[:, None])
    if is_undecided.any():
        column_index, row_index = np.argwhere(is_undecided)[0]
        name = names[column_index]
        separator = "comma" if has_comma[column_index, row_index] else "point"
        raise InputError(
            f"Column {name!r} of {table.name} has '{cells_by_name[name][row_index]}' in row "
            f"{table.line_numbers[row_index]}, and nothing shows whether that {separator} marks "
            "decimals or thousands. Save the file without thousands separators, and with decimal "
            "points and four decimals."
        )
    is_thousands = is_ambiguous & np.where(has_comma, votes < 0, votes > 0)
    values[is_thousands] = np.round(values[is_thousands] * 1000)
    return values
