"""Save the tables and figures of a report as files."""

import re
from collections.abc import Mapping

from harness.plugin_api.report import Figure, Table
from harness.reporting.figure_formats import render_figure
from harness.reporting.latex import format_latex_table
from harness.reporting.markdown import format_markdown_table
from harness.storage.csv_export import format_csv
from harness.storage.output_directory import OutputDirectory

TABLES_DIRECTORY = "tables"
FIGURES_DIRECTORY = "figures"
MAX_STEM_LENGTH = 100


class BlockExporter:
    """Write the files of one report's blocks, each block under a name of its own.

    Parameters
    ----------
    output : OutputDirectory
    """

    def __init__(self, output: OutputDirectory) -> None:
        self._output = output
        self._used_stems: set[str] = set()
        self._written_paths: set[str] = set()

    def export_table(self, table: Table) -> dict[str, str]:
        """Write `table`, and return the relative path of each file by extension."""
        content_by_format = {
            "csv": format_csv(table.frame),
            "md": format_markdown_table(table),
            "tex": format_latex_table(table),
        }
        return self._write_files(TABLES_DIRECTORY, table.name, content_by_format)

    def export_figure(self, figure: Figure) -> tuple[dict[str, str], bytes]:
        """Write `figure`, and return the relative path of each file by extension, and the SVG."""
        content_by_format = render_figure(figure.figure)
        paths = self._write_files(FIGURES_DIRECTORY, figure.name, content_by_format)
        return paths, content_by_format["svg"]

    def remove_outdated_files(self) -> None:
        """Delete the tables and figures of an earlier report that this one did not write."""
        for subdirectory in (TABLES_DIRECTORY, FIGURES_DIRECTORY):
            self._output.remove_outdated_files(subdirectory, self._written_paths)

    def _write_files(
        self, subdirectory: str, block_name: str, content_by_format: Mapping[str, str | bytes]
    ) -> dict[str, str]:
        stem = self._reserve_stem(subdirectory, block_name)
        path_by_format = {}
        for file_format, content in content_by_format.items():
            path = f"{stem}.{file_format}"
            self._output.write(path, content)
            self._written_paths.add(path)
            path_by_format[file_format] = path
        return path_by_format

    def _reserve_stem(self, subdirectory: str, block_name: str) -> str:
        """Return an unused relative path without extension, of letters, digits and hyphens."""
        slug = re.sub(r"[^a-z0-9]+", "-", block_name.casefold()).strip("-")
        base_stem = f"{subdirectory}/{slug[:MAX_STEM_LENGTH] or 'unnamed'}"
        stem = base_stem
        copy_number = 1
        while stem in self._used_stems:
            copy_number += 1
            stem = f"{base_stem}-{copy_number}"
        self._used_stems.add(stem)
        return stem
