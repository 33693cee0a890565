"""Build the sections of a report, export their tables and figures, and write report.html."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import jinja2

from harness.exceptions import StorageError
from harness.plugin_api.report import Block, Figure, Section, SectionScope, Table, Text
from harness.reporting.cells import Cell, get_body_cells, get_header_cells
from harness.reporting.exports import BlockExporter
from harness.reporting.figure_formats import use_report_style
from harness.storage.output_directory import OutputDirectory

if TYPE_CHECKING:
    from harness.results.results import Results
    from harness.results.study_comparison import StudyComparison

REPORT_FILE = "report.html"
PAGE_TITLES = {
    SectionScope.STUDY: "Classifier comparison",
    SectionScope.COMPARISON: "Classifier comparison across data sets",
}


@dataclass(frozen=True)
class TableView:
    """A table as the template needs it. `paths` holds its files by extension."""

    caption: str
    is_folded: bool
    paths: dict[str, str]
    header: list[Cell]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class FigureView:
    """A figure as the template needs it. `paths` holds its files by extension."""

    caption: str
    is_folded: bool
    paths: dict[str, str]
    svg_base64: str


BlockView = Text | TableView | FigureView


def write_report(
    results: Results, output: OutputDirectory, sections: Iterable[Section], title: str = ""
) -> list[str]:
    """Write the report of one study: report.html, tables/ and figures/.

    Parameters
    ----------
    results : Results
    output : OutputDirectory
    sections : iterable of Section
        Those whose scope is not `SectionScope.STUDY` are ignored.
    title : str, optional

    Returns
    -------
    problems : list of str
        One message for each section that failed. The other sections still appear.
    """
    title = title or PAGE_TITLES[SectionScope.STUDY]
    return _write_page(results, output, sections, SectionScope.STUDY, title, results.settings.demo)


def write_comparison_report(
    comparison: StudyComparison, output: OutputDirectory, sections: Iterable[Section]
) -> list[str]:
    """Write the report across studies: report.html, tables/ and figures/.

    Parameters
    ----------
    comparison : StudyComparison
    output : OutputDirectory
    sections : iterable of Section
        Those whose scope is not `SectionScope.COMPARISON` are ignored.

    Returns
    -------
    problems : list of str
        One message for each section that failed. The other sections still appear.
    """
    scope = SectionScope.COMPARISON
    return _write_page(comparison, output, sections, scope, PAGE_TITLES[scope], is_simulated=False)


def _write_page(
    source: Results | StudyComparison,
    output: OutputDirectory,
    sections: Iterable[Section],
    scope: SectionScope,
    title: str,
    is_simulated: bool,
) -> list[str]:
    exporter = BlockExporter(output)
    sections_in_scope = [section for section in sections if section.scope is scope]
    titled_views = []
    problems = []
    for section in sorted(sections_in_scope, key=lambda section: section.order):
        try:
            with use_report_style():
                blocks = section.build(source)
                views = [_export_block(block, exporter, is_simulated) for block in blocks]
        except StorageError:
            raise
        except Exception as error:
            error_type = type(error).__name__
            problems.append(f"Report section {section.name!r} failed: {error_type}: {error}")
            # The error's message may hold a subject's identifier, so the page omits it.
            notice = f"This section failed with {error_type}; the terminal says why."
            views = [Text(notice, "warning")]
        if views:
            titled_views.append((section.title, views))

    page = _load_template().render(title=title, sections=titled_views, is_simulated=is_simulated)
    output.write(REPORT_FILE, page)
    exporter.remove_outdated_files()
    return problems


def _export_block(block: Block, exporter: BlockExporter, is_simulated: bool) -> BlockView:
    if isinstance(block, Text):
        return block
    if not isinstance(block, Table | Figure):
        raise TypeError(f"a block must be a Text, Table or Figure, got {type(block).__name__}")
    if is_simulated:
        block = _mark_as_simulated(block)
    if isinstance(block, Table):
        paths = exporter.export_table(block)
        header = get_header_cells(block)
        return TableView(block.caption, block.folded, paths, header, get_body_cells(block))
    paths, svg = exporter.export_figure(block)
    return FigureView(block.caption, block.folded, paths, base64.b64encode(svg).decode())


def _mark_as_simulated(block: Table | Figure) -> Table | Figure:
    """Label `block` itself, because its files are used without the page."""
    if isinstance(block, Figure):
        block.figure.text(1, 0, "simulated cohort ", ha="right", va="bottom", size=6, color="grey")
    return replace(block, caption=f"{block.caption} Simulated cohort.")


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["table"] = lambda view: isinstance(view, TableView)
    environment.tests["figure"] = lambda view: isinstance(view, FigureView)
    return environment.get_template(REPORT_FILE)
