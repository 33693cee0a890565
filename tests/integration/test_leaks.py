"""Nothing learned may see a held-out subject."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.evaluation.evaluator import evaluate_units
from tests.helpers import (
    compute_mean_auc,
    evaluate_held_out_units,
    make_callback_classifier,
    make_cohort_table,
    make_unit_specs,
)


def make_three_visit_table():
    table = make_cohort_table({"CN": 20, "AD": 20}, column_count=10, signal=0)
    table = table.loc[np.repeat(range(40), 3)].reset_index(drop=True)
    table.iloc[:, 2:] += np.random.default_rng(1).normal(0, 0.01, (120, 10))
    return table


def test_no_subject_crosses_outer_or_inner_split():
    fitted_subjects = []
    recorder = make_callback_classifier(
        "recorder", lambda X, y, groups: fitted_subjects.append(set(groups))
    )
    for spec in make_unit_specs(make_three_visit_table(), classifiers=[recorder]):
        fitted_subjects.clear()
        (unit,) = evaluate_units([spec])
        *inner_subjects, outer_subjects = fitted_subjects
        assert outer_subjects.isdisjoint(spec.data.subjects[unit.predictions.rows])
        # The out-of-fold predictions are in the order of the fits.
        expected = [subject for seen in inner_subjects for subject in sorted(outer_subjects - seen)]
        assert list(spec.data.subjects[unit.inner_predictions.rows][::3]) == expected
        assert sorted(expected) == sorted(outer_subjects)


def test_repeated_visits_do_not_help_nearest_neighbors():
    table = make_three_visit_table()
    units = evaluate_held_out_units(table, classifiers="knn", trials=9, repeats=2)
    assert compute_mean_auc(units) < 0.68


def test_group_stays_in_one_fold():
    table = make_cohort_table().assign(household=np.repeat(np.arange(20), 3))
    for spec in make_unit_specs(table, group="household"):
        assert set(table.household[spec.split.train]).isdisjoint(table.household[spec.split.test])


def test_selection_on_noise_stays_at_chance():
    table = make_cohort_table({"CN": 50, "AD": 50}, column_count=2000, signal=0)
    assert 0.35 < compute_mean_auc(evaluate_held_out_units(table, select=0.01, repeats=2)) < 0.65


@pytest.mark.parametrize("classifier", ["lr", "mlaprls", "dws-mlp"])
def test_changing_test_rows_changes_nothing_fitted(classifier):
    table = make_cohort_table({"CN": 30, "AD": 30, "MCI": 10}, column_count=12)
    table = table.assign(site=["a", "b"] * 35, age=np.resize(np.linspace(60, 85, 23), 70))
    table.loc[::7, "x1"] = np.nan
    settings = {"select": 0.5, "harmonize": True, "confounds": "age", "max_missing": 0.5}
    spec = make_unit_specs(table, classifiers=classifier, tasks="ad-hc", **settings)[0]
    changed_rows = spec.split.test[1:]
    X = spec.data.rows.X.copy()
    X[changed_rows] = X[changed_rows] * 7 + 3
    y = spec.data.y.copy()
    y[changed_rows] = 1 - y[changed_rows]
    changed_data = replace(spec.data, rows=replace(spec.data.rows, X=X), y=y)

    (expected,) = evaluate_units([spec])
    (actual,) = evaluate_units([replace(spec, data=changed_data)])

    assert (actual.params, actual.calibration) == (expected.params, expected.calibration)
    np.testing.assert_allclose(actual.predictions.y_prob[0], expected.predictions.y_prob[0])
    assert not np.allclose(actual.predictions.y_prob[1:], expected.predictions.y_prob[1:])


@pytest.mark.parametrize(("split_column", "expected_count"), [(None, 9), ("site", 6)])
def test_unlabeled_rows_of_held_out_subjects_and_sites_are_withheld(split_column, expected_count):
    labelled = make_cohort_table().assign(visit=1, site=["a", "b", "c"] * 20)
    later_visits = labelled.assign(visit=2, diagnosis=None, x0=labelled.x0 + 1)
    other_subjects = make_cohort_table({"": 9}, seed=1).assign(
        subject=[f"U{index}" for index in range(9)],
        diagnosis=None,
        visit=1,
        site=["a", "b", "c"] * 3,
    )
    unlabeled_only_counts = []

    def count_unlabeled_only_subjects(X, y, groups):
        unlabeled_only_counts.append(len(set(groups[y == -1]) - set(groups[y >= 0])))

    classifier = make_callback_classifier("semi", count_unlabeled_only_subjects, unlabeled=True)
    table = pd.concat([labelled, later_visits, other_subjects])
    units = evaluate_held_out_units(
        table, classifiers=[classifier], visits="all", split_column=split_column
    )
    assert set(unlabeled_only_counts) == {expected_count}
    assert all((unit.predictions.y_true >= 0).all() for unit in units)
