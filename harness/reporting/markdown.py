"""Format a table as Markdown, in which users' text stays text."""

import re

from harness.plugin_api.report import Table
from harness.reporting.cells import Cell, format_value, get_body_cells, get_header_cells

SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]|$~!#]")


def escape_markdown(text: str) -> str:
    """Return `text` with no character that Markdown or HTML would interpret."""
    html_escaped = text.replace("&", "&amp;").replace("<", "&lt;")
    return SPECIAL_CHARACTER.sub(r"\\\g<0>", html_escaped)


def format_markdown_table(table: Table) -> str:
    """Return `table` as a pipe table, followed by its caption."""
    header = get_header_cells(table)
    separator = [Cell("---")] * len(header)
    lines = []
    for row in [header, separator, *get_body_cells(table)]:
        row_text = " | ".join(map(_format_cell, row))
        lines.append(f"| {row_text} |")
    caption = escape_markdown(format_value(table.caption))
    return "\n".join([*lines, "", caption, ""])


def _format_cell(cell: Cell) -> str:
    text = escape_markdown(cell.text)
    if cell.is_bold and text:
        return f"**{text}**"
    return text
