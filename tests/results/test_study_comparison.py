import numpy as np
import pytest

from harness import (
    InputError,
    SeriesKey,
)
from harness.results.study_comparison import build_study_comparison
from tests.results.synthetic_study import (
    TASK,
    simulate_results,
)

SEPARATIONS = {"weak": 0.2, "strong": 3, "lr": 1.3, ("site", "lr"): 0.1}


@pytest.fixture(scope="module")
def studies():
    return {
        f"study{seed}": simulate_results(SEPARATIONS, seed=seed, repeats=1) for seed in range(4)
    }


@pytest.fixture(scope="module")
def comparison(studies):
    return build_study_comparison(studies, reference="lr")


@pytest.mark.parametrize("metric", [None, "auc"])
def test_ranks_follow_the_direction_of_the_metric(studies, metric):
    ranks = build_study_comparison(studies, metric).ranks
    assert ranks.to_dict("list") == {
        "classifier": ["strong", "lr", "weak"],
        "mean_rank": [1, 2, 3],
        "wins": [4, 0, 0],
        "problem_count": [4, 4, 4],
    }


def test_friedman_statistic_matches_a_hand_calculation(comparison):
    """12 N / (k (k + 1)) times the squared deviations of the mean ranks: 4 * 2."""
    assert (comparison.friedman.statistic, comparison.friedman.p) == pytest.approx((8, np.exp(-4)))


def test_table_shows_unranked_series_after_the_classifiers(comparison):
    assert comparison.table.columns.tolist() == ["strong", "lr", "weak", "auto", "ensemble", "site"]


def test_differences_match_each_study(studies, comparison):
    expected = studies["study2"].estimate_difference(
        SeriesKey(TASK, "all", "weak"), SeriesKey(TASK, "all", "lr")
    )
    row = comparison.differences.set_index(["data_set", "classifier"]).loc["study2", "weak"]
    assert (row.difference, row.ci_low) == pytest.approx((expected.mean, expected.ci_low))


def test_pooled_difference_is_the_mean_over_data_sets(comparison):
    pooled = comparison.pooled_differences.set_index("classifier").difference
    assert pooled.weak == pytest.approx((comparison.table.weak - comparison.table.lr).mean())


def test_findings_name_who_is_behind(comparison):
    assert comparison.findings[0].startswith("Model strong had the best mean rank")
    assert comparison.findings[2].endswith(": Model weak.")


def test_studies_of_one_cohort_count_once(studies):
    comparison = build_study_comparison(studies | {"copy": studies["study0"]})
    assert comparison.friedman.problem_count == 4
    assert comparison.notes == ["study0 and copy share subjects, so they count as one data set."]


def test_missing_cell_is_named_and_its_data_set_left_out(studies):
    partial = simulate_results({"weak": 0.2, "lr": 1.3}, seed=9, repeats=1)
    comparison = build_study_comparison(studies | {"partial": partial})
    assert set(comparison.ranks.problem_count) == {4}
    assert comparison.notes == [
        "Model strong has no complete score on partial.",
        "The ranks leave out partial, for missing cells.",
    ]


def test_rare_classifier_takes_no_rank(studies):
    extended = simulate_results(SEPARATIONS | {"rare": 5}, seed=9, repeats=1)
    ranks = build_study_comparison(studies | {"extended": extended}).ranks.set_index("classifier")
    assert np.isnan(ranks.mean_rank.rare)
    assert (ranks.problem_count.rare, ranks.problem_count.strong) == (1, 5)


def test_unlike_settings_are_named(studies):
    longer = simulate_results(SEPARATIONS, seed=9, repeats=2)
    comparison = build_study_comparison({"study0": studies["study0"], "longer": longer})
    assert comparison.notes == ["--repeats differs: 1 in study0; 2 in longer."]


def test_one_study_has_no_rank_test(studies):
    comparison = build_study_comparison({"only": studies["study0"]})
    assert np.isnan(comparison.friedman.p)
    assert comparison.pairwise_tests.empty


def test_study_without_results_is_a_row_of_missing_cells(studies):
    unfinished = simulate_results({"lr": 1}, failed={"lr": [*"12345"]}, seed=9, repeats=1)
    assert (
        build_study_comparison(studies | {"unfinished": unfinished})
        .table.loc["unfinished"]
        .isna()
        .all()
    )


@pytest.mark.parametrize("option", ["metric", "reference"])
def test_unknown_name_is_refused(studies, option):
    with pytest.raises(InputError, match="'typo'"):
        build_study_comparison(studies, **{option: "typo"})
