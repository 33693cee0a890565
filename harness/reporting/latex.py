"""Format a table as LaTeX that fits the text block of an A4 article, and needs only booktabs.

A wide table gets a smaller font and wrapped cells. If that is not enough, its columns are split
into parts. A long table continues in further floats.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.plugin_api.report import Table
from harness.reporting.cells import Cell, format_value, get_body_cells, get_header_cells
from harness.reporting.latex_text import (
    escape_latex,
    estimate_width,
    replace_unsupported_characters,
    split_words,
    wrap_text,
)

# The least width of the text block of `article` at 10, 11 or 12 pt, in em of each font size.
FOOTNOTESIZE_TEXT_WIDTH = 38.8
SCRIPTSIZE_TEXT_WIDTH = 42.2
COLUMN_GAP = 0.8
MAX_KEY_WIDTH = 22.0
# A column gets the width that its cells need for this many lines, up to MAX_REQUIRED_WIDTH.
TARGET_CELL_LINE_COUNT = 2
MAX_REQUIRED_WIDTH = 19.0
MAX_FLOAT_LINE_COUNT = 38
# LaTeX stops with an error if too many floats wait for a page.
MAX_PENDING_FLOAT_COUNT = 12


def format_latex_table(table: Table) -> str:
    """Return the LaTeX source of `table`, as one float or several."""
    columns = []
    for column in zip(get_header_cells(table), *get_body_cells(table)):
        texts = [replace_unsupported_characters(cell.text) for cell in column]
        columns.append([Cell(text, cell.is_bold) for text, cell in zip(texts, column)])

    total_width = sum(_get_unwrapped_width(column) + COLUMN_GAP for column in columns) - COLUMN_GAP
    font_size = "footnotesize" if total_width <= FOOTNOTESIZE_TEXT_WIDTH else "scriptsize"
    tabulars: list[str] = []
    for part in _split_columns(columns, table.key_column_count):
        tabulars.extend(_format_tabulars(part))

    lines = [r"% Needs \usepackage{booktabs}"]
    for index, tabular in enumerate(tabulars):
        lines.append(r"\begin{table}[htbp]")
        if index == 0:
            lines.append(rf"\caption{{{escape_latex(format_value(table.caption))}}}")
        else:
            lines.append(r"\centerline{\tablename~\thetable{} (continued)}")
        lines.append(rf"\smallskip\centering\{font_size}")
        lines.append(rf"\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2}em}}")
        lines += [tabular, r"\end{table}"]
        if (index + 1) % MAX_PENDING_FLOAT_COUNT == 0:
            lines.append(r"\clearpage")
    return "\n".join([*lines, ""])


def _get_unwrapped_width(cells: Sequence[Cell]) -> float:
    return max((estimate_width(*cell) for cell in cells), default=0.0)


def _get_min_width(column: list[Cell]) -> float:
    """Return the least width at which `column` breaks no ordinary word and stays readable."""
    width = _get_unwrapped_width(column[1:]) / TARGET_CELL_LINE_COUNT
    for cell in column:
        for word in split_words(cell.text):
            width = max(width, estimate_width(word, cell.is_bold))
    return min(width, MAX_REQUIRED_WIDTH)


def _split_columns(columns: list[list[Cell]], key_column_count: int) -> Iterator[list[list[Cell]]]:
    """Yield groups of columns that fit the text block, each beginning with the key columns."""
    widths = [_get_min_width(column) + COLUMN_GAP for column in columns]
    while sum(widths[:key_column_count]) > MAX_KEY_WIDTH:
        key_column_count -= 1
    key_columns = columns[:key_column_count]
    key_width = sum(widths[:key_column_count]) - COLUMN_GAP

    part, part_width = list(key_columns), key_width
    for column, width in zip(columns[key_column_count:], widths[key_column_count:]):
        if part_width + width > SCRIPTSIZE_TEXT_WIDTH:
            yield part
            part, part_width = list(key_columns), key_width
        part.append(column)
        part_width += width
    if part:
        yield part


def _allocate_widths(columns: list[list[Cell]]) -> np.ndarray:
    """Give each column its least width, and the rest to unwrap the body and then the header."""
    widths = np.array([_get_min_width(column) for column in columns])
    body_widths = [_get_unwrapped_width(column[1:]) for column in columns]
    header_widths = [_get_unwrapped_width(column[:1]) for column in columns]
    available_width = SCRIPTSIZE_TEXT_WIDTH - COLUMN_GAP * (len(columns) - 1)
    for target_widths in (body_widths, header_widths):
        unwrapped_widths = np.maximum(widths, target_widths)
        deficits = unwrapped_widths - widths
        spare_width = max(available_width - widths.sum(), 0)
        if deficits.sum() > spare_width:
            return widths + deficits * spare_width / deficits.sum()
        widths = unwrapped_widths
    return widths


def _format_tabulars(columns: list[list[Cell]]) -> Iterator[str]:
    """Yield the columns as `tabular` environments that each fit on a page."""
    widths = _allocate_widths(columns)
    header, *body = zip(*columns)
    header_text, header_line_count = _format_row(header, widths, alignment="b")

    pages: list[list[str]] = [[]]
    page_line_count = header_line_count
    for row in body:
        row_text, line_count = _format_row(row, widths, alignment="t")
        if pages[-1] and page_line_count + line_count > MAX_FLOAT_LINE_COUNT:
            pages.append([])
            page_line_count = header_line_count
        pages[-1].append(row_text)
        page_line_count += line_count

    begin = rf"\begin{{tabular}}{{@{{}}{'l' * len(columns)}@{{}}}}"
    for rows in pages:
        lines = [begin, r"\toprule", header_text, r"\midrule", *rows, r"\bottomrule"]
        yield "\n".join([*lines, r"\end{tabular}"])


def _format_row(row: tuple[Cell, ...], widths: np.ndarray, alignment: str) -> tuple[str, int]:
    """Return the source of one row, and the number of lines that it takes."""
    cell_sources = []
    line_count = 1
    for cell, width in zip(row, widths):
        lines = [escape_latex(line) for line in wrap_text(cell.text, width, cell.is_bold)]
        if cell.is_bold:
            lines = [rf"\textbf{{{line}}}" for line in lines]
        source = r" \\ ".join(lines)
        if len(lines) > 1:
            source = rf"\begin{{tabular}}[{alignment}]{{@{{}}l@{{}}}}{source}\end{{tabular}}"
        cell_sources.append(source)
        line_count = max(line_count, len(lines))
    return " & ".join(cell_sources) + r" \\", line_count
