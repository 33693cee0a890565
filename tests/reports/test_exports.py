import csv
import re

import pandas as pd
import pytest

from harness import Table
from harness.exceptions import StorageError
from harness.reporting.exports import BlockExporter
from harness.storage.output_directory import OutputDirectory


def make_table(name):
    return Table(name, "Caption.", pd.DataFrame({"a": [1]}))


@pytest.fixture
def output(tmp_path):
    output = OutputDirectory(tmp_path)
    with output.lock():
        yield output


def test_export_table_gives_each_name_a_safe_distinct_path(output):
    exporter = BlockExporter(output)
    paths = [exporter.export_table(make_table(name))["csv"] for name in ["../A b", "a-b", "日"]]
    assert paths == ["tables/a-b.csv", "tables/a-b-2.csv", "tables/unnamed.csv"]


def test_export_table_does_not_overwrite_a_users_file(output):
    (output.path / "tables").mkdir()
    (output.path / "tables" / "mine.csv").write_text("mine")
    with pytest.raises(StorageError):
        BlockExporter(output).export_table(make_table("mine"))
    assert (output.path / "tables" / "mine.csv").read_text() == "mine"


def test_remove_outdated_files_deletes_only_earlier_exports(output):
    BlockExporter(output).export_table(make_table("old"))
    (output.path / "tables" / "mine.csv").touch()
    exporter = BlockExporter(output)
    exporter.export_table(make_table("new"))
    exporter.remove_outdated_files()
    assert {path.stem for path in output.path.glob("tables/*")} == {"mine", "new"}


def test_exported_cells_are_not_spreadsheet_formulas(hostile_results):
    for path in hostile_results.directory.glob("tables/*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert [cell for cell in cells if re.match(r"[=@]|[+-][^\d]", cell)] == [], path


def test_exported_signed_differences_have_no_apostrophe(demo_results):
    controls = pd.read_csv(demo_results.directory / "tables" / "controls.csv")
    assert controls["Difference in loss"].str.match(r"[+-]\d").all()
