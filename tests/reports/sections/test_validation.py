import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness import Table, Text
from harness_reports.sections import validation
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_figure, get_table, get_text
from tests.results.synthetic_study import simulate_results


def make_visits(class_counts, seed):
    """Return two visits of each subject, in families of two."""
    visits = [make_cohort_table(class_counts, seed=seed + visit) for visit in (0, 1)]
    table = pd.concat(visits, keys=[0, 12], names=["months"]).reset_index(level=0)
    ages = np.random.default_rng(seed).normal(70, 6, len(visits[0])).round()
    subjects = f"S{seed}" + table.subject
    return table.assign(subject=subjects, family=table.index // 2, age=ages[table.index])


@pytest.fixture(scope="module")
def results(run_unexported_study):
    new_table = make_visits({"CN": 14, "MCI": 12, "AD": 10}, seed=10)
    cases = new_table[new_table.diagnosis == "AD"]
    return run_unexported_study(
        make_visits({"CN": 20, "MCI": 20, "AD": 20}, seed=20),
        validate=[new_table, cases.assign(x3=cases.x3 * 1000)],
        tasks="ad-hc,three-class",
        time="months",
        visits="all",
        group="family",
    )


def test_section_is_absent_without_validation():
    assert list(validation.build_blocks(simulate_results({"a": 1}))) == []


def test_section_begins_with_the_finding(results):
    block = next(validation.build_blocks(results))
    assert isinstance(block, Text)
    assert block.text.startswith("In the 24 new people of validation, the internal winner")


def test_cohort_table_counts_subjects_of_both_cohorts(results):
    frame = get_table(validation, results, "validation-cohort-validation").frame
    assert frame.columns[-1] == "Validation: AD"
    assert frame.iloc[0].tolist() == ["People", "20", "20", "20", "14", "12", "10"]


def test_roc_curve_has_the_area_of_the_auc(results):
    panel = get_figure(validation, results, "validation-roc-validation").axes[0]
    false_positive_rates, sensitivities = panel.lines[1].get_data()
    predictions = results.validations["validation"].predictions["ad-hc", "all", "lr"]
    area = np.diff(false_positive_rates) @ (sensitivities[1:] + sensitivities[:-1]) / 2
    expected = roc_auc_score(predictions.y_true, predictions.y_prob[:, 1])
    assert area == pytest.approx(expected, abs=0.002)


def test_cohort_of_one_class_has_no_curve_and_no_nan(results):
    blocks = [block for block in validation.build_blocks(results) if not isinstance(block, Text)]
    assert "validation-roc-validation-2" not in [block.name for block in blocks]
    assert not any("nan" in block.frame.to_csv() for block in blocks if isinstance(block, Table))


def test_section_warns_of_changed_units(results):
    assert "validation-2: unlike the training data" in get_text(validation, results)
