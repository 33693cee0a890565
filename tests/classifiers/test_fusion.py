from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

from harness.evaluation.evaluator import evaluate_units
from harness_plugins import FusionClassifier
from harness_plugins.fusion import discriminant
from harness_tasks.demo import simulate
from tests.helpers import (
    PUBLIC_DATA_DIRECTORY,
    compute_mean_auc,
    evaluate_held_out_units,
    make_cohort_table,
    make_unit_specs,
    requires_public_tables,
)

MODALITIES = {"MRI": [0, 1, 2], "PET": [3, 4, 5]}


def simulate_rows(row_count=300, class_count=2, scan_probabilities=(0.5, 0.5, 0.5), seed=0):
    """Return X, y and the missing mask. Each modality's first column has signal; PET has gaps."""
    generator = np.random.default_rng(seed)
    y = np.arange(row_count) % class_count
    X = generator.normal(size=(row_count, 6))
    X[:, [0, 3]] += 1.5 * y[:, None]
    missing = np.zeros(X.shape, dtype=bool)
    missing[generator.random(row_count) >= np.array(scan_probabilities)[y], 3:] = True
    return X, y, missing


def remove_scans(table, prefixes, scan_probabilities, seed):
    generator = np.random.default_rng([seed, 1])
    for prefix in prefixes:
        is_absent = generator.random(len(table)) >= scan_probabilities
        table.loc[is_absent, table.columns.str.startswith(prefix)] = np.nan
    return table


def compute_mean_balanced_accuracy(units):
    parts = [unit.predictions for unit in units]
    return np.mean([balanced_accuracy_score(part.y_true, part.y_pred) for part in parts])


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_solve_ridge_path_matches_direct_solution(shape):
    generator = np.random.default_rng(0)
    residuals = generator.normal(size=shape)
    targets = generator.normal(size=(shape[1], 3))
    path = discriminant._solve_ridge_path(residuals, targets)
    for ridge, coef in zip(discriminant.RIDGE_VALUES, path, strict=True):
        penalty = ridge * np.square(residuals).sum(axis=1).mean() * np.eye(shape[1])
        np.testing.assert_allclose(
            coef, np.linalg.solve(residuals.T @ residuals + penalty, targets)
        )


@pytest.mark.parametrize("class_count", [2, 3])
def test_decision_function_approaches_lda_on_one_modality(class_count):
    X, y, _ = simulate_rows(6000, class_count)
    X[:, 1] += 0.7 * X[:, 0] - y
    lda = LinearDiscriminantAnalysis().fit(X, y)
    scores = FusionClassifier(power=0).fit(X, y).decision_function(X).reshape(len(X), -1)
    expected = lda.decision_function(X).reshape(len(X), -1)
    if class_count > 2:
        expected -= np.log(lda.priors_)
    assert np.abs(scores - expected).mean() < 0.05 * expected.std()


def test_decision_function_approaches_log_likelihood_ratio_despite_biased_scanning():
    X, y, missing = simulate_rows(8000, scan_probabilities=(0.2, 0.8))
    model = FusionClassifier(modalities=MODALITIES).fit(X, y, missing)
    expected = (1.5 * (X - 0.75) * ~missing)[:, [0, 3]].sum(axis=1)
    assert np.abs(model.decision_function(X, missing) - expected).mean() < 0.15


@given(st.integers(0, 1000), st.sampled_from([2, 3]), st.floats(0, 0.9))
def test_scores_do_not_depend_on_imputed_values(seed, class_count, missing_share):
    X, y, missing = simulate_rows(40, class_count, seed=seed)
    missing |= np.random.default_rng(seed).random(X.shape) < missing_share
    scores = [
        FusionClassifier(modalities=MODALITIES)
        .fit(rows, y, missing)
        .decision_function(rows, missing)
        for rows in (X, np.where(missing, 100.0, X))
    ]
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(*scores, atol=1e-6)


def test_row_without_modality_scores_zero():
    X, y, missing = simulate_rows(class_count=3)
    missing[:10] = True
    model = FusionClassifier(modalities=MODALITIES).fit(X, y, missing)
    assert not model.decision_function(X, missing)[:10].any()
    assert model.decision_function(X, missing)[10:].all()


@pytest.mark.parametrize("scanned_count", [0, 1])
def test_fit_ignores_modality_that_one_of_two_classes_lacks(scanned_count):
    X, y, missing = simulate_rows(scan_probabilities=(0, 1))
    missing[:scanned_count] = False
    model = FusionClassifier(modalities=MODALITIES).fit(X, y, missing)
    assert model.weights_["PET"] == 0
    assert model.weights_["MRI"] > 0


def test_fit_uses_modality_that_one_of_three_classes_lacks():
    X, y, missing = simulate_rows(600, class_count=3, scan_probabilities=(1, 0, 1))
    model = FusionClassifier(modalities=MODALITIES).fit(X, y, missing)
    only_pet = np.tile(np.arange(6) < 3, (len(X), 1))
    scores = model.decision_function(X, only_pet)[y != 1]
    assert roc_auc_score(y[y != 1], scores[:, 2] - scores[:, 0]) > 0.95


def test_fit_ignores_empty_modality():
    X, y, missing = simulate_rows()
    expected = FusionClassifier(modalities=MODALITIES).fit(X, y, missing)
    model = FusionClassifier(modalities=MODALITIES | {"CSF": np.arange(0)}).fit(X, y, missing)
    assert model.weights_ == pytest.approx(expected.weights_ | {"CSF": 0})


def test_fit_discards_noise_whose_absence_depends_on_class():
    weights = []
    for seed in range(40):
        _, y, missing = simulate_rows(200, scan_probabilities=(0.2, 0.8), seed=seed)
        noise = np.random.default_rng([seed, 1]).normal(size=(200, 40))
        weights.append(FusionClassifier().fit(noise, y, missing[:, [3] * 40]).weights_["all"])
    assert np.count_nonzero(weights) <= 4


def test_fit_does_not_trust_repeated_rows():
    _, y, missing = simulate_rows(80, scan_probabilities=(0.4, 0.9))
    noise = np.random.default_rng(1).normal(size=(80, 100))
    groups = np.repeat(np.arange(80), 3)
    missing = missing[groups][:, [3] * 100]
    assert FusionClassifier().fit(noise[groups], y[groups], missing).weights_["all"] > 0
    assert FusionClassifier().fit(noise[groups], y[groups], missing, groups).weights_["all"] == 0


def test_fit_rejects_missing_of_another_shape():
    X, y, missing = simulate_rows()
    with pytest.raises(ValueError, match=r"shape of X, \(300, 6\), got \(300, 5\)"):
        FusionClassifier().fit(X, y, missing[:, :5])


def test_fusion_beats_imputation_and_complete_cases():
    aucs = {"fusion": [], "imputation": [], "complete cases": []}
    for seed in range(2):
        table = remove_scans(simulate((0, 120, 120), seed), ["PET", "CSF"], 0.5, seed)
        settings = {"keep_incomplete": True, "folds": 3, "trials": 6, "tasks": "mci-ad"}
        for spec in make_unit_specs(table, classifiers="fusion,lr", **settings):
            if spec.key.classifier == "fusion":
                aucs["fusion"].append(compute_mean_auc(evaluate_units([spec])))
                continue
            aucs["imputation"].append(compute_mean_auc(evaluate_units([spec])))
            is_complete = ~np.isnan(spec.data.rows.X[spec.split.train]).any(axis=1)
            split = replace(spec.split, train=spec.split.train[is_complete])
            units = evaluate_units([replace(spec, split=split)])
            aucs["complete cases"].append(compute_mean_auc(units))
    fusion, imputation, complete_cases = map(np.mean, aucs.values())
    assert fusion > max(imputation, complete_cases) + 0.01


@pytest.fixture(scope="module", params=[["x"], ["x1", "x2"]], ids=["every column", "some columns"])
def noise_units(request):
    """Units on noise, where scanning alone would give a balanced accuracy of 0.8."""
    units = []
    for seed in range(4):
        table = make_cohort_table({"CN": 100, "AD": 100}, column_count=30, signal=0, seed=seed)
        remove_scans(table, request.param, np.where(table.diagnosis == "AD", 0.8, 0.2), seed)
        settings = {"classifiers": "fusion", "keep_incomplete": True, "folds": 3, "trials": 12}
        units += evaluate_held_out_units(table, tasks="ad-hc", **settings)
    return units


def test_fusion_stays_at_chance_when_scanning_depends_on_class(noise_units):
    assert compute_mean_auc(noise_units) == pytest.approx(0.5, abs=0.04)
    assert compute_mean_balanced_accuracy(noise_units) == pytest.approx(0.5, abs=0.04)


def test_fusion_is_not_overconfident_on_noise(noise_units):
    losses = [log_loss(unit.predictions.y_true, unit.predictions.y_prob) for unit in noise_units]
    assert max(losses) < 1


@requires_public_tables
def test_fusion_classifies_plasma():
    units = evaluate_held_out_units(
        str(PUBLIC_DATA_DIRECTORY / "plasma.csv"),
        classifiers="fusion",
        tasks="ad-hc",
        split_column="fold",
    )
    assert compute_mean_balanced_accuracy(units) >= 0.75
