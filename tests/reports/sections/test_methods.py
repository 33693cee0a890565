import re
from copy import copy

import numpy as np
import pytest

from harness_reports.sections import methods
from tests.helpers import make_callback_classifier, make_cohort_table
from tests.reports.blocks import get_text


def test_methods_state_the_design(demo_results):
    text = get_text(methods, demo_results)
    assert "3-fold cross-validation was run once" in text
    assert "We analysed 202 simulated people: 103 for AD/HC and 202 for CN/MCI/AD." in text


def test_methods_describe_each_step_in_order(demo_results):
    clauses = [step.description for step in demo_results.feature_sets["all"].steps]
    assert len(clauses) > 2
    assert re.search(".*".join(map(re.escape, clauses)), get_text(methods, demo_results))


def test_methods_state_every_version_of_a_package(demo_results):
    resumed_results = copy(demo_results)
    resumed_results.versions = {"numpy": ["2.2.0", "2.3.1"], "scipy": ["1.15.0"]}
    assert "numpy 2.2.0 and 2.3.1; scipy 1.15.0" in get_text(methods, resumed_results)


def test_methods_cite_every_reference_in_order(demo_results):
    text = get_text(methods, demo_results)
    listed = re.findall(r"^\[(\d+)\] ", text, re.MULTILINE)
    cited = re.findall(r" \[(\d+)\]", text)
    assert list(dict.fromkeys(cited)) == listed
    assert len(listed) > 5


def test_methods_give_the_number_analysed(conversion_results):
    assert "We analysed 30 people of the 70 in the data." in get_text(methods, conversion_results)


def test_methods_define_the_outcome_and_count_who_lacks_it(conversion_results):
    text = get_text(methods, conversion_results)
    assert conversion_results.tasks["mci-conversion"].definition in text
    assert "Of 50 eligible people, 20 had no known outcome" in text


def test_methods_count_only_the_analysed_rows(run_unexported_study):
    table = make_cohort_table({"CN": 20, "MCI": 20, "AD": 20})
    table = table.assign(subject=[f"P{index // 2}" for index in range(60)], visit=[1, 2] * 30)
    results = run_unexported_study(table, tasks="ad-hc", visits="all", trials=0)
    assert "20 people of the 30 in the data. They had 40 rows." in get_text(methods, results)


def test_methods_say_that_combat_has_no_covariates(run_unexported_study):
    table = make_cohort_table().assign(site=["a", "b"] * 30)
    results = run_unexported_study(table, harmonize=True, trials=0)
    assert re.search(r"ComBat \[\d+\] ran without covariates", get_text(methods, results))


def test_methods_name_only_the_classifiers_that_ran_on_biomarkers(run_unexported_study):
    broken = make_callback_classifier("broken", lambda X, y, groups: 1 / 0, unlabeled=True)
    table = make_cohort_table({"CN": 20, "MCI": 5, "AD": 20}).assign(age=60.0 + np.arange(45) % 9)
    results = run_unexported_study(table, tasks="ad-hc", classifiers=["knn", broken], trials=0)
    text = get_text(methods, results)
    assert f"We evaluated {results.get_classifier_title('knn')} on AD/HC." in text
    assert "broken" not in text
    assert "were ranked" not in text


@pytest.mark.parametrize(
    "sentence",
    [
        "was a logistic regression on age and APOE4.",
        "The feature set 'baseline+CSF' adds those columns to 'CSF'.",
        "on 1 and 2 of the 4 candidate markers",
        "cut-offs for 90% sensitivity and for 90% specificity",
        "repeated on nested, stratified subsamples",
        "we scored 25 people for AD/HC.",
    ],
)
def test_methods_describe_each_clinical_analysis(clinical_results, sentence):
    assert sentence in get_text(methods, clinical_results)


def test_methods_omit_the_analyses_that_did_not_run(run_unexported_study):
    table = make_cohort_table({"CN": 12, "MCI": 12, "AD": 12})
    results = run_unexported_study(table, tasks="three-class", trials=0)
    titles = [block.title for block in methods.build_blocks(results) if block.title]
    assert titles == ["Participants", "Design", "Preprocessing", "Tuning", "Statistics", "Software"]


def test_methods_describe_the_handling_of_absent_modalities(run_unexported_study):
    table = make_cohort_table()
    table.loc[::3, ["x2", "x3"]] = np.nan
    settings = {"modality": {"MRI": "x0,x1", "PET": "x2,x3"}, "classifiers": "fusion", "trials": 0}
    results = run_unexported_study(table, keep_incomplete=True, **settings)
    assert "modality were kept. Modality fusion fitted one model" in get_text(methods, results)
