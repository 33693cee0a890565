import pytest

from harness.exceptions import InputError
from harness.tracking.mlflow_store import check_tracking_uri, get_uri_scheme, remove_password
from tests.tracking.mlflow_helpers import find_free_port


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://ada:s3cret@host/x", "https://ada@host/x"),
        ("failed at https://ada:s3 cret@host/x", "failed at https://ada@host/x"),
        ("postgresql://ada:s3/c@ret@host:5432/db", "postgresql://ada@host:5432/db"),
        ("postgresql://host/db?user=ada&password=s3cret", "postgresql://host/db?user=ada&"),
        ("http://host:5000/a@b", "http://host:5000/a@b"),
        ("sqlite:///C:/a@b/runs.db", "sqlite:///C:/a@b/runs.db"),
    ],
)
def test_remove_password_keeps_everything_else(text, expected):
    assert remove_password(text) == expected


@pytest.mark.parametrize(
    ("uri", "expected"),
    [("postgresql+psycopg://h/d", "postgresql"), ("C:\\runs", "file"), ("runs", "file")],
)
def test_get_uri_scheme_ignores_driver_and_drive(uri, expected):
    assert get_uri_scheme(uri) == expected


def test_run_rejects_unreachable_tracking_uri(run_small_study, tmp_path):
    with pytest.raises(InputError, match="MLflow does not answer at http://ada@127"):
        run_small_study(tracking_uri=f"http://ada:s3cret@127.0.0.1:{find_free_port()}")
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("prefix", ["file://", ""])
def test_check_tracking_uri_suggests_sqlite_for_directory(tmp_path, prefix):
    with pytest.raises(InputError, match="sqlite:///"):
        check_tracking_uri(f"{prefix}{tmp_path}/runs")
    assert not list(tmp_path.iterdir())
