import pytest

from harness.exceptions import InputError, StorageError
from harness.storage.output_directory import OutputDirectory


def test_write_replaces_own_file(tmp_path):
    OutputDirectory(tmp_path).write("tables/a.csv", "old")
    OutputDirectory(tmp_path).write("tables/a.csv", "new")
    assert (tmp_path / "tables" / "a.csv").read_text() == "new"


def test_write_refuses_foreign_file(tmp_path):
    (tmp_path / "a.csv").write_text("the user's")
    with pytest.raises(StorageError, match="not written by the harness"):
        OutputDirectory(tmp_path).write("a.csv", "ours")
    assert (tmp_path / "a.csv").read_text() == "the user's"


def test_remove_outdated_files_keeps_foreign_and_current_files(tmp_path):
    output = OutputDirectory(tmp_path)
    output.write("tables/current.csv", "")
    output.write("tables/outdated.csv", "")
    (tmp_path / "tables" / "foreign.csv").write_text("")
    output.remove_outdated_files("tables", ["tables/current.csv"])
    assert {path.name for path in tmp_path.glob("tables/*")} == {"current.csv", "foreign.csv"}


def test_lock_refuses_second_holder(tmp_path):
    with (
        OutputDirectory(tmp_path).lock(),
        pytest.raises(InputError, match="Another run"),
        OutputDirectory(tmp_path).lock(),
    ):
        pass
