"""A results directory in format 1 opens whole, and predicts as it did."""

import numpy as np
import pandas as pd
import pytest

import harness
from tests.helpers import run_study

STUDIES = ["adjusted", "protocol"]
PREDICTION_KEY = ["task", "features", "classifier", "subject"]


def assert_rows_kept(actual, expected, key):
    """Later versions may add rows and columns, but every released value must stay."""
    actual = actual.set_index(key).loc[expected.set_index(key).index].reset_index()
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, atol=1e-8)


@pytest.mark.parametrize("study", STUDIES)
def test_report_rebuilds_released_tables(study, format_1_directory, disable_mlflow):
    directory = format_1_directory / study
    series = ["task", "features", "classifier"]
    key_by_table = {
        "summary": [*series, "metric"],
        "scores": [*series, "split", "metric"],
        "predictions": [*PREDICTION_KEY, "split"],
        "importance": [*series, "class", "feature"],
        "permutations": [*series, "metric"],
        "subgroups": [*series, "by", "value"],
    }
    expected = {name: pd.read_csv(directory / f"{name}.csv") for name in key_by_table}

    results = harness.report(directory)

    assert results.problems == []
    assert results.failures.empty
    for name, key in key_by_table.items():
        if not expected[name].empty:
            assert_rows_kept(pd.read_csv(directory / f"{name}.csv"), expected[name], key)


@pytest.mark.parametrize("study", STUDIES)
def test_predict_reproduces_released_predictions(study, format_1_directory):
    expected = pd.read_csv(format_1_directory / f"{study}-expected.csv").set_index(PREDICTION_KEY)
    prediction = harness.predict(format_1_directory / study, format_1_directory / "new.csv")
    actual = prediction.predictions.set_index(PREDICTION_KEY)
    assert len(actual) == len(expected)
    # Networks train in float32, whose rounding depends on the processor.
    np.testing.assert_allclose(actual.p_AD[expected.index], expected.p_AD, atol=1e-3)


def test_fixture_covers_every_released_classifier(format_1_directory):
    assert len(harness.load_results(format_1_directory / "adjusted").classifiers) == 16


def test_run_refuses_to_add_to_format_1(format_1_directory):
    directory = format_1_directory / "adjusted"
    manifest = (directory / "manifest.json").read_bytes()
    with pytest.raises(harness.InputError, match="written by an earlier ad-harness"):
        run_study(None, directory, demo=True)
    assert (directory / "manifest.json").read_bytes() == manifest
