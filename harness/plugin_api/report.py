"""A report plugin: one section, made of text, tables and figures.

Every string is plain text. The harness escapes it for each format.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd


@dataclass(frozen=True)
class Text:
    """A paragraph.

    Attributes
    ----------
    text : str
    kind : {"plain", "lead", "warning", "note"}
        A lead states a finding, and a note is set in small type.
    title : str
        A run-in heading, set in bold.
    """

    text: str
    kind: Literal["plain", "lead", "warning", "note"] = "plain"
    title: str = ""


@dataclass(frozen=True)
class Table:
    """A table, also saved as tables/NAME.csv, .md and .tex.

    Attributes
    ----------
    name, caption : str
    frame : DataFrame
        Its index is not shown.
    strong : DataFrame of bool, optional
        The cells to set in bold.
    folded : bool
        The table starts collapsed.
    key_column_count : int
        The number of leading columns that identify a row. A LaTeX table that is too wide for the
        page is split into parts, and each part repeats them.
    """

    name: str
    caption: str
    frame: pd.DataFrame
    strong: pd.DataFrame | None = None
    folded: bool = False
    key_column_count: int = 1


@dataclass(frozen=True)
class Figure:
    """A Matplotlib figure, also saved as figures/NAME.svg, .png and .pdf.

    Attributes
    ----------
    name, caption : str
    figure : matplotlib.figure.Figure
    folded : bool
        The figure starts collapsed.
    """

    name: str
    caption: str
    figure: matplotlib.figure.Figure
    folded: bool = False


Block = Text | Table | Figure


class SectionScope(StrEnum):
    """The report that a section belongs to: of one study, or of `harness compare`."""

    STUDY = "study"
    COMPARISON = "comparison"


@dataclass(frozen=True)
class Section:
    """A section of a report.

    Attributes
    ----------
    name, title : str
    build : callable
        `build(results)` yields blocks. A section without blocks is not shown.
    order : int
        Sections appear in increasing order.
    scope : SectionScope
        `build` gets a `Results` in the report of one study, and a `StudyComparison` in the report
        across studies.
    """

    name: str
    title: str
    build: Callable[[Any], Iterable[Block]]
    order: int = 50
    scope: SectionScope = SectionScope.STUDY

    def __post_init__(self) -> None:
        object.__setattr__(self, "scope", SectionScope(self.scope))
