from copy import copy

import numpy as np

from harness_reports.sections import cohort
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_figure, get_table, get_text


def test_subject_table_keeps_the_digits_of_a_rescaled_age(run_unexported_study):
    results = run_unexported_study(make_cohort_table().assign(age=0.98 + np.arange(60) / 10_000))
    frame = get_table(cohort, results, "cohort").frame.set_index("Characteristic")
    assert frame.loc["Age", "CN"].endswith("± 0.0009")


def test_left_out_table_names_the_columns_by_reason(demo_results):
    frame = get_table(cohort, demo_results, "columns-left-out").frame
    columns_by_reason = dict(zip(frame["Reason"], frame["Columns"].str.split(", ")))
    assert frame["Count"].sum() == len(demo_results.cohort.left_out) > 0
    for column, reason in demo_results.cohort.left_out.items():
        assert column in columns_by_reason[reason]


def test_subject_table_keeps_apart_prognostic_classes_of_one_name(conversion_results):
    results = copy(conversion_results)
    entry, y = results.tasks["mci-conversion"], results.labels["mci-conversion"]
    other_entry = entry.model_copy(update={"title": "Other"})
    results.participant_flow = conversion_results.participant_flow
    results.tasks = {"mci-conversion": entry, "other": other_entry}
    results.labels = {"mci-conversion": y, "other": np.where(y >= 0, 1 - y, y)}
    counts = get_table(cohort, results, "cohort").frame.iloc[0]
    assert (counts["MCI conversion: stable"], counts["Other: stable"]) == ("10", "20")


def test_cohort_section_defines_the_outcome(conversion_results):
    text = get_text(cohort, conversion_results)
    assert "within 36 months" in text
    assert "Of 50 eligible people, 20 had no known outcome" in text


def test_cohort_section_draws_the_flow_of_an_external_cohort(clinical_results):
    (name,) = clinical_results.validations
    (panel,) = get_figure(cohort, clinical_results, f"participant-flow-{name}").axes
    texts = [text.get_text() for text in panel.texts]
    assert texts[-8:] == ["Analysed", "25", "CN", "14", "AD", "11", "Not scored", "4"]
