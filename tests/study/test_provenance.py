import pytest

from harness import InputError
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("disable_export", "run_in_process")


@pytest.mark.parametrize(
    "name", ["study.toml", "manifest.json", "summary.csv", "ranking.csv", "report.html", "data"]
)
def test_run_refuses_directory_with_foreign_output(name, tmp_path):
    (tmp_path / name).write_text("the user's")
    with pytest.raises(InputError, match="is not a results directory"):
        run_study(make_cohort_table(), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the user's"]


def test_run_keeps_unrelated_files(tmp_path):
    paths = [
        tmp_path / name for name in (".notes.partial", "drafts/.a.1.partial", ".lock", "t.csv")
    ]
    (tmp_path / "drafts").mkdir()
    for path in paths:
        path.write_text("the user's")
    run_study(make_cohort_table(), tmp_path)
    assert {path.read_text() for path in paths} == {"the user's"}


def test_stored_settings_repeat_the_study(tmp_path):
    make_cohort_table().to_csv(tmp_path / "table.csv", index=False)
    expected = run_study(tmp_path / "table.csv", tmp_path / "first", seed=3).predictions
    actual = run_study(None, tmp_path / "second", config=tmp_path / "first" / "study.toml")
    assert actual.predictions.equals(expected)
