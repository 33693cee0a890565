import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.data.site_confounding import check_site_confounding
from harness.settings import Settings
from tests.data.synthetic_cohorts import make_noise_table, read_cohort

NOISE = make_noise_table()


def make_confounded_table(column, crossed_count, effect):
    is_second = (NOISE.diagnosis == "AD") ^ (NOISE.index < crossed_count)
    table = NOISE.assign(**{column: np.where(is_second, "north", "south")})
    table.iloc[:, 2:7] += effect * is_second.to_numpy()[:, None]
    return table


@pytest.mark.parametrize(
    ("column", "effect"), [("site", 0), ("Zentrum", 1), ("StudyCenter", 1), ("country", 1)]
)
def test_check_site_confounding_rejects_predictive_site(column, effect):
    with pytest.raises(InputError, match=rf"'{column}'.* 0\.80.*--harmonize.*--allow-site-conf"):
        read_cohort(make_confounded_table(column, 24, effect))


@pytest.mark.parametrize(
    "settings",
    [
        {"harmonize": True},
        {"confounds": "site"},
        {"split_column": "site"},
        {"allow_site_confounding": True},
    ],
)
def test_check_site_confounding_accepts_each_remedy(settings):
    assert len(read_cohort(make_confounded_table("site", 24, 1), **settings).people) == 120


def test_check_site_confounding_accepts_mild_imbalance_and_tiny_sites():
    assert read_cohort(make_confounded_table("site", 46, 1)).people.site.nunique() == 2
    assert (
        read_cohort(
            NOISE.assign(site=np.random.default_rng(0).integers(70, size=120))
        ).people.site.nunique()
        > 50
    )


def test_check_site_confounding_accepts_inferred_batch_without_effects():
    cohort = read_cohort(make_confounded_table("PlateID", 16, 0).assign(kit=np.repeat([1, 2], 60)))
    assert "PlateID" not in cohort.features
    assert (cohort.roles["batch"], set(cohort.people.batch)) == ("PlateID", {"north", "south"})


@pytest.mark.parametrize(
    ("crossed_count", "effect", "settings"),
    [(16, 1, {}), (0, 0, {}), (16, 0, {"batch": "PlateID"})],
    ids=["effects", "untestable", "declared"],
)
def test_check_site_confounding_rejects_predictive_batch(crossed_count, effect, settings):
    with pytest.raises(InputError, match=r"batch .*'PlateID'"):
        read_cohort(make_confounded_table("PlateID", crossed_count, effect), **settings)


def test_check_site_confounding_requires_effects_if_only_one_task_is_predicted():
    sites = pd.Series(np.repeat(["north", "south"], 60))
    outcomes = sites.map({"north": "stable", "south": "converter"}).where(NOISE.index % 6 == 0)
    table = NOISE.assign(site=sites)
    check_site_confounding(read_cohort(table), {"conversion": outcomes}, Settings())
    table.iloc[60:, 2:7] += 1
    with pytest.raises(InputError, match="task conversion"):
        check_site_confounding(read_cohort(table), {"conversion": outcomes}, Settings())
