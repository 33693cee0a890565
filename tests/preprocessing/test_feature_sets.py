import numpy as np
import pytest

from harness import FeatureSetKind, InputError
from harness.preprocessing.feature_sets import (
    build_feature_spec,
    find_control_feature_sets,
    find_unadjustable_features,
)
from harness.settings import Settings
from tests.preprocessing.synthetic_rows import make_cohort

COMPLETE = {"a": [1.0, 2.0, 3.0, 4.0]}
INCOMPLETE = [1.0, np.nan, 3.0, 4.0]
SITES = ["A", "A", "B", "B"]


@pytest.mark.parametrize(
    ("features", "people", "expected"),
    [
        (COMPLETE, None, []),
        (COMPLETE, {"age": [60.0, 70.0, 80.0, np.nan]}, ["demographics"]),
        (COMPLETE, {"sex": ["F"] * 4, "site": ["A"] * 4}, []),
        ({"a": INCOMPLETE}, None, ["missingness"]),
        (COMPLETE | {"b": [np.nan] * 4}, None, []),
        (COMPLETE, {"site": SITES}, ["site"]),
        (COMPLETE, {"batch": SITES}, ["site"]),
    ],
)
def test_find_control_feature_sets_returns_those_that_vary(features, people, expected):
    assert find_control_feature_sets(make_cohort(features, people), Settings()) == expected


def test_find_control_feature_sets_ignores_informative_missing_columns():
    cohort = make_cohort({"a": INCOMPLETE}, informative_missing=["a"])
    assert find_control_feature_sets(cohort, Settings()) == []


@pytest.mark.parametrize(("split", "expected"), [(SITES, []), (["1", "2", "1", "2"], ["site"])])
def test_find_control_feature_sets_skips_site_only_if_sites_are_held_out(split, expected):
    cohort = make_cohort(COMPLETE, {"site": SITES, "split": split})
    assert find_control_feature_sets(cohort, Settings(split_column="any")) == expected


def test_build_feature_spec_keeps_one_column_per_absence_pattern():
    cohort = make_cohort(COMPLETE | {"b": INCOMPLETE, "c": INCOMPLETE, "d": INCOMPLETE[::-1]})
    assert build_feature_spec(cohort, "missingness", Settings()).features == ["b", "d"]


def test_build_feature_spec_applies_no_feature_setting_to_a_control():
    cohort = make_cohort(COMPLETE, {"site": SITES}, confounds=["age"], harmonized=["site"])
    spec = build_feature_spec(cohort, "site", Settings(select=0.01))
    assert (spec.kind, spec.scaling, spec.select) == (FeatureSetKind.SITE, "standard", None)
    assert not spec.is_adjusted


def test_build_feature_spec_restricts_settings_to_the_modalities():
    cohort = make_cohort(
        COMPLETE | {"b": INCOMPLETE, "genotype": ["E4", "e3", " e4", None]},
        modalities={"MRI": ["a"], "CSF": ["b", "genotype"]},
        logged=["a", "b"],
        divided={"a": "icv"},
    )
    spec = build_feature_spec(cohort, "csf", Settings())
    assert spec.modality_by_feature == {"b": "CSF", "genotype": "CSF"}
    assert (spec.logged, spec.divisors, spec.levels) == (["b"], {}, {"genotype": ["e3", "e4"]})


def test_build_feature_spec_spares_small_modalities():
    features = dict.fromkeys("abc", INCOMPLETE)
    cohort = make_cohort(features, modalities={"large": ["a", "b"], "small": ["c"]})
    spec = build_feature_spec(cohort, "all", Settings(select=0.01, select_spares=1))
    assert spec.spared_modalities == ["small"]


def test_build_feature_spec_rejects_unknown_modality():
    with pytest.raises(InputError, match="no modality 'PET'"):
        build_feature_spec(make_cohort(COMPLETE), "PET", Settings())


@pytest.mark.parametrize(("confounds", "expected"), [([], []), (["age"], ["sparse"])])
def test_find_unadjustable_features_names_columns_with_few_values(confounds, expected):
    values = np.arange(20.0)
    features = {"dense": values, "sparse": np.where(values < 9, values, np.nan)}
    cohort = make_cohort(features, confounds=confounds)
    spec = build_feature_spec(cohort, "all", Settings())
    assert find_unadjustable_features(cohort, spec) == spec.unadjustable == expected
