"""The two papers' experiments, through whole studies."""

import pandas as pd
import pytest

import harness
from harness import Shape
from harness_plugins import loss_classifier
from harness_plugins.protocols import make_simplex_grid
from harness_tasks.demo import simulate
from tests.helpers import evaluate_held_out_units, make_cohort_table, run_in_process_without_mlflow


def read_table(results, name):
    return pd.read_csv(results.directory / "tables" / f"{name}.csv")


@pytest.fixture(scope="module")
def mlaprls_results(tmp_path_factory):
    settings = {"protocol": "mlaprls", "folds": 3, "unlabeled_draws": 2, "explain": False}
    with run_in_process_without_mlflow():
        return harness.run(simulate(), out=tmp_path_factory.mktemp("rls"), quiet=True, **settings)


def test_make_simplex_grid_has_66_points_for_three_modalities():
    grid = make_simplex_grid(Shape(9, 9, 2, {"MRI": 3, "PET": 3, "CSF": 3}))
    assert len({tuple(point.values()) for point in grid}) == 66
    assert all(sum(point.values()) == pytest.approx(1) for point in grid)


def test_mlaprls_protocol_uses_papers_constants(mlaprls_results):
    settings = mlaprls_results.settings
    unit = mlaprls_results.units["ad-hc", "all", "mlaprls"][0]
    assert (settings.select, settings.scaling, settings.reference) == (0.002, "standard", "mlaprls")
    assert (unit.params["kernel"], unit.params["ridge"], unit.candidates) == ("linear", 0.05, 66)
    model = harness.load_results(mlaprls_results.directory).model("ad-hc", "mlaprls")
    assert model.estimator.per_column is False


def test_mlaprls_protocol_selects_features_but_spares_csf(mlaprls_results):
    shape = mlaprls_results.units["ad-hc", "all", "mlaprls"][0].refit_spec.trial.shape
    assert shape.modalities["CSF"] == 3
    assert shape.modalities["MRI"] < 87


def test_mlaprls_protocol_ends_unlabeled_curve_at_main_score(mlaprls_results):
    curve = mlaprls_results.unlabeled_curve.query("metric == 'accuracy'")
    main_score = mlaprls_results.summary.query("classifier == 'mlaprls' and metric == 'accuracy'")
    assert curve.groupby("unlabeled").size().to_dict() == {0: 1, 25: 2, 50: 2, 74: 2, 99: 1}
    assert curve.query("unlabeled == 99").value.item() == pytest.approx(main_score["mean"].item())


def test_mlaprls_protocol_reports_papers_tables(mlaprls_results):
    assert mlaprls_results.problems == []
    assert set(read_table(mlaprls_results, "mlaprls").Method) == {"mLapRLS", "mRLS"}
    weights = read_table(mlaprls_results, "modality-weights")
    assert list(weights) == ["Task", "Method", "CSF", "MRI", "PET"]
    assert (mlaprls_results.directory / "figures" / "unlabeled.svg").exists()


def test_dws_protocol_reports_papers_tables(tmp_path, run_in_process, disable_mlflow):
    settings = {"protocol": "dws", "folds": 2, "repeats": 1, "trials": 1, "explain": False}
    results = harness.run(make_cohort_table(), out=tmp_path, quiet=True, **settings)
    losses = ["mlp-bce", "mlp-bcelogit", "mlp-hinge", "mlp-focal", "dws-mlp"]
    classifiers = ["lr", "svm", "dt", "rf", "gb", "lgb", "knn", "mlp", "dws-mlp"]
    assert (results.problems, len(results.failures)) == ([], 0)
    for name, methods in [("dws-losses", losses), ("dws-classifiers", classifiers)]:
        expected = [results.get_classifier_title(method) for method in methods]
        assert list(read_table(results, name).Method.unique()) == expected


def test_dws_protocol_gives_users_loss_papers_schedule():
    def compute_loss(logits, y):
        return -logits.log_softmax(1)[range(len(y)), y].mean()

    classifiers = [loss_classifier("mine", compute_loss), "mlp-bce", "mlp-hinge"]
    units = evaluate_held_out_units(
        make_cohort_table(), protocol="dws", classifiers=classifiers, folds=2, trials=1
    )
    expected = {"learning_rate": 1e-3, "weight_decay": 1e-3, "validation_fraction": 0.2}
    assert [unit.params for unit in units] == [expected] * 6
