import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import harness
from harness import Classifier, InputError
from tests.helpers import make_cohort_table

TABLE = make_cohort_table()
UNAVAILABLE = Classifier("unavailable", GaussianNB, requires="no_such_library")


def test_plan_adds_controls_where_they_vary():
    table = TABLE.assign(age=np.resize([70, 71, 75], 60), site=np.resize(["a", "b"], 60))
    table.loc[::4, "x2"] = np.nan
    assert harness.inspect(table, classifiers="knn").feature_sets == {
        "all": ["knn"],
        "demographics": ["lr"],
        "missingness": ["lr"],
        "site": ["lr"],
    }


def test_plan_has_no_controls_for_complete_single_site_table():
    assert list(harness.inspect(TABLE.assign(site="a")).feature_sets) == ["all"]


def test_plan_adds_reference_to_classifiers():
    assert harness.inspect(TABLE, classifiers="lr", reference="knn").feature_sets["all"] == [
        "lr",
        "knn",
    ]


def test_plan_drops_protocol_reference_that_is_not_run():
    inspection = harness.inspect(TABLE, protocol="dws", classifiers="lr")
    assert inspection.feature_sets["all"] == ["lr"]
    assert "reference" not in inspection.toml


def test_plan_leaves_by_name_only_classifier_out_of_all():
    private = Classifier("private", GaussianNB, by_name_only=True)
    from_all = harness.inspect(TABLE, classifiers="all").feature_sets["all"]
    with_name = harness.inspect(TABLE, classifiers=["all", private]).feature_sets["all"]
    assert with_name == [*from_all, "private"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classifiers": [UNAVAILABLE]}, "No classifier can run.*no_such_library"),
        ({"classifiers": "svn"}, "Did you mean 'svm'"),
        ({"reference": "nobody"}, "no classifier 'nobody'"),
        ({"preprocessors": "absent"}, "no preprocessor 'absent'"),
        ({"features": "site"}, "no such control"),
        ({"folds": 40}, "class CN has only 30 people.*Use --folds 30"),
        ({"tasks": "cn-mci"}, "nobody is MCI"),
        ({"split_column": "subject"}, "--split-column"),
        ({"repeats": 1000, "folds": 10}, "past the limit of 5,000"),
    ],
)
def test_plan_rejects_invalid_study(settings, message):
    with pytest.raises(InputError, match=message):
        harness.inspect(TABLE, **settings)


def test_plan_names_class_that_is_too_small():
    table = make_cohort_table({"CN": 50, "MCI": 50, "AD": 3})
    with pytest.raises(InputError, match=r"class AD has only 3 people.*do not need AD"):
        harness.inspect(table)
