import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness.data.association import compute_column_aucs, compute_level_accuracy
from harness.data.leakage import screen_label_leakage
from harness.settings import Settings
from tests.data.synthetic_cohorts import make_noise_table, read_cohort
from tests.helpers import make_cohort_table

NOISE = make_noise_table()
IS_AD = NOISE.diagnosis == "AD"


@pytest.mark.parametrize("mismatch_count", [0, 1, 4, 12])
def test_screen_label_leakage_removes_near_copy(mismatch_count):
    table = NOISE.assign(flag=(IS_AD ^ (NOISE.index < mismatch_count)).astype(int))
    cohort = read_cohort(table, modality={"A": "x*", "B": "flag"})
    assert cohort.left_out["flag"] == "a second diagnosis"
    assert cohort.modalities == {"A": list(cohort.features)}


def test_screen_label_leakage_removes_copy_of_two_among_three_classes():
    table = make_cohort_table({"CN": 20, "MCI": 20, "AD": 20})
    assert "flag" not in read_cohort(table.assign(flag=[0] * 20 + [0, 1] * 10 + [1] * 20)).features


def test_screen_label_leakage_uses_task_labels():
    cohort = read_cohort(NOISE.assign(declined=(NOISE.x0 > 0).astype(int)))
    outcomes = pd.Series(np.where(NOISE.x0 > 0, "converter", "stable"))
    assert (
        "declined"
        not in screen_label_leakage(cohort, {"conversion": outcomes}, Settings()).features
    )


def test_screen_label_leakage_warns_of_kept_copy_and_strong_category():
    table = NOISE.assign(flag=IS_AD.astype(int), smoker=(IS_AD ^ (NOISE.index < 24)).astype(int))
    cohort = read_cohort(table, keep="flag")
    assert {"flag", "smoker"} <= set(cohort.features)
    assert "flag separates AD from CN (AUC 1.000), smoker separates" in cohort.warnings[0]


def test_screen_label_leakage_keeps_strong_measurements_with_warning():
    table = NOISE.assign(
        marker=NOISE.x3 + 9 * IS_AD,
        rounded=(2 + 0.1 * NOISE.x1 + 0.4 * IS_AD).round(1),
        dose=NOISE.x2.where(IS_AD),
    )
    cohort = read_cohort(table)
    assert {"marker", "rounded", "dose"} <= set(cohort.features)
    (warning,) = cohort.warnings
    assert "marker separates AD from CN (AUC 1.000)" in warning
    assert "dose separates" in warning


def test_screen_label_leakage_removes_continuous_score_only_if_associated():
    unrelated = np.repeat(np.random.default_rng(0).normal(size=60), 2)
    cohort = read_cohort(NOISE.assign(ADAS13=NOISE.x0 + IS_AD, MMSE_slope=unrelated))
    assert ("ADAS13" in cohort.features, "MMSE_slope" in cohort.features) == (False, True)


def test_screen_label_leakage_keeps_random_genotypes():
    genotypes = np.random.default_rng(0).integers(3, size=(24, 2000))
    table = pd.concat([make_noise_table(24), pd.DataFrame(genotypes).add_prefix("rs")], axis=1)
    cohort = read_cohort(table)
    assert (cohort.features.shape[1], cohort.warnings) == (2005, [])


def test_compute_column_aucs_matches_scikit_learn():
    values = (NOISE[["x0", "x1"]] * 2).round().to_numpy()
    expected = [0.5 + abs(roc_auc_score(IS_AD, column) - 0.5) for column in values.T]
    np.testing.assert_allclose(
        compute_column_aucs(values[IS_AD], values[~IS_AD]).accuracy, expected
    )


def test_compute_level_accuracy_matches_explicit_leave_one_out():
    generator = np.random.default_rng(0)
    labels, levels = generator.integers(3, size=50), generator.integers(6, size=50)
    credits = []
    for row in range(50):
        others = np.arange(50) != row
        rates = np.array(
            [np.mean(levels[others & (labels == label)] == levels[row]) for label in range(3)]
        )
        credits.append((rates[labels[row]] == rates.max()) / np.sum(rates == rates.max()))
    expected = pd.Series(credits).groupby(labels).mean().mean()
    assert compute_level_accuracy(pd.Series(levels), pd.Series(labels))[0] == pytest.approx(
        expected
    )
