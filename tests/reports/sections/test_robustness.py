import re

import numpy as np

from harness_reports.sections import robustness
from tests.helpers import make_cohort_table
from tests.reports.blocks import get_table, get_text


def test_control_table_gives_a_verdict_for_each_control(run_unexported_study):
    generator = np.random.default_rng(0)
    table = make_cohort_table({"CN": 60, "AD": 60}, signal=1.2)
    is_case = table["diagnosis"] == "AD"
    table["age"] = generator.normal(70 + 14 * is_case, 5).round(1)
    table["site"] = ["a", "b"] * 60
    table.loc[generator.random(120) < 0.3, "x3"] = np.nan
    results = run_unexported_study(table, folds=5, modality={"M": "x*"}, features="M")
    frame = get_table(robustness, results, "controls").frame
    actual = dict(zip(frame["Control"], frame["Beats the control"]))
    assert actual == {"demographics": "not shown", "missingness": "yes", "site": "yes"}


def test_permutation_table_shows_the_primary_metric(hostile_results):
    frame = get_table(robustness, hostile_results, "permutations").frame
    expected = hostile_results.permutations.query("metric == 'balanced_accuracy'")["observed"]
    assert frame["Observed"].tolist() == expected.tolist()


def test_subgroup_table_counts_every_subject_of_a_task(demo_results):
    frame = get_table(robustness, demo_results, "by-site").frame
    assert frame.groupby("Task")["People"].sum()["CN/MCI/AD"] == 202


def test_subgroup_table_shows_the_intervals(clinical_results):
    first_row = get_table(robustness, clinical_results, "by-age").frame.iloc[0]
    subgroups = clinical_results.subgroups.query("value == @first_row.Age")
    template = "{0.auc:.3f} [{0.auc_ci_low:.3f}, {0.auc_ci_high:.3f}]"
    assert first_row["AUC"] in map(template.format, subgroups.itertuples())


def test_control_text_takes_its_columns_from_the_baseline(clinical_results):
    text = get_text(robustness, clinical_results)
    assert "The control 'baseline' uses age and APOE4 alone." in text
    assert re.findall(r"feature set '(.*?)' includes", text) == ["baseline+CSF"]


def test_control_text_names_only_feature_sets_that_ran(run_unexported_study):
    table = make_cohort_table().assign(age=60.0 + np.arange(60) % 17)
    results = run_unexported_study(table, modality={"M": "x*"}, features="M", trials=0)
    assert re.findall(r"'(\w+)'", get_text(robustness, results)) == ["demographics"]
