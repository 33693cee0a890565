from dataclasses import replace

import numpy as np
import pytest

from harness import SeriesKey, Text, Validation
from harness_reports.cutoff_blocks import build_cutoff_blocks, format_threshold
from harness_reports.sections import cutoffs
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_figure, get_table, get_text
from tests.results.synthetic_study import TASK, SimulatedStore

KEY = SeriesKey(TASK, "all", "a")
SEPARATIONS = {"a": 1.5, "b": 0.3, ("demographics", "a"): 0.5, ("site", "a"): 0.2}


def open_results(**options):
    results = SimulatedStore(SEPARATIONS, **options).open()
    results.validations = {}
    return results


def add_validation(results, predictions):
    results.validations = {"new": Validation("new", results.cohort, {KEY: predictions}, [])}


def test_section_first_explains_threshold_in_use():
    first_block = next(cutoffs.build_blocks(open_results()))
    assert "share of the training people: AD above 0.400 in Task" in first_block.text


@pytest.mark.parametrize(
    ("decision", "expected_text", "expected_cell"),
    [("likeliest", "exceeds 0.5", "0.500"), ("native", "its own rule", "the classifier's own")],
)
def test_section_follows_decision_rule(decision, expected_text, expected_cell):
    results = open_results(decision=decision)
    assert expected_text in get_text(cutoffs, results)
    assert get_table(cutoffs, results, "cutoffs-internal").frame["Cut-off"][0] == expected_cell


def test_table_shows_rules_of_winner():
    results = open_results(sensitivity=0.975)
    frame = get_table(cutoffs, results, "cutoffs-internal").frame
    expected = results.cutoffs.query("features == 'all' and classifier == 'a'").specificity
    assert set(frame.Model) == {"Model a"}
    assert frame.Rule.tolist() == ["In use", "97.5% sensitivity", "90% specificity", "Two cut-offs"]
    assert [cell[:5] for cell in frame.Specificity] == [f"{value:.3f}" for value in expected]


def test_requested_prevalences_are_unfolded():
    table = get_table(cutoffs, open_results(prevalence=[0.1]), "predictive-values-internal")
    assert not table.folded
    assert table.frame.Prevalence[:2].tolist() == ["40.0% (this cohort)", "10%"]


def test_decision_curve_shows_winner_and_clinical_control():
    figure = get_figure(cutoffs, open_results(), "decision-curves-internal")
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["Model a", "Control: demographics", "Treat all", "Treat none"]


def test_section_includes_panels(run_unexported_study):
    results = run_unexported_study(make_cohort_table(), panel=[1, 2])
    frame = get_table(cutoffs, results, "panel-cutoffs-internal").frame
    assert frame.Model.unique().tolist() == ["Panel of 1", "Panel of 2"]


def test_section_warns_of_small_class():
    assert "Too few" not in get_text(cutoffs, open_results(class_sizes=(60, 19), sensitivity=0.95))
    text = get_text(cutoffs, open_results(class_sizes=(60, 18), sensitivity=0.95))
    assert "95% sensitivity needs 19 AD people, and Task has 18" in text


def test_section_is_absent_for_three_classes():
    assert list(cutoffs.build_blocks(open_results(class_sizes=(20, 20, 20)))) == []


def test_block_names_differ_between_cohorts():
    results = open_results()
    add_validation(results, results.final_units[KEY].predictions)
    blocks = [
        block for name in ("internal", "new") for block in build_cutoff_blocks(results, name, [KEY])
    ]
    assert len({block.name for block in blocks if not isinstance(block, Text)}) == 8


def test_blocks_warn_of_missed_target():
    results = open_results()
    predictions = results.final_units[KEY].predictions
    add_validation(results, replace(predictions, y_prob=np.tile([0.999, 0.001], (100, 1))))
    blocks = build_cutoff_blocks(results, "new", [KEY])
    (warning,) = [block for block in blocks if isinstance(block, Text) and block.kind == "warning"]
    assert "0% sensitivity for Task, Model a" in warning.text


def test_blocks_omit_sensitivity_without_positive_subjects():
    results = open_results()
    add_validation(results, results.final_units[KEY].predictions.select(np.arange(60)))
    text, table, *_ = build_cutoff_blocks(results, "new", [KEY])
    assert "nan" not in text.text
    assert set(table.frame.Sensitivity) == {"undefined"}


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0.4, "0.400"), (0.000123, "0.00012"), (0.99977, "0.99977"), (0, "0.000")],
)
def test_format_threshold_keeps_distance_from_bounds(threshold, expected):
    assert format_threshold(threshold) == expected
