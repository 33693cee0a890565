from harness import (
    FindingKind,
)
from tests.results.synthetic_study import (
    simulate_results,
)


def collect_texts(separations, **options):
    return {
        finding.kind: finding.text for finding in simulate_results(separations, **options).findings
    }


def test_findings_use_full_titles():
    texts = collect_texts({"a": 3, "b": 1, "c": 0.2})
    assert texts[FindingKind.WINNER].startswith("Model a ranked first")
    assert "the runner-up, Model b," in texts[FindingKind.MARGIN]
    assert texts[FindingKind.BEST_SET] == "Ruled out as the best: Model b and Model c."


def test_findings_of_one_classifier_claim_no_rank():
    assert list(collect_texts({"a": 2})) == [FindingKind.WINNER]


def test_findings_say_when_a_score_may_be_chance():
    assert "not clearly better than chance" in collect_texts({"a": 0.01})[FindingKind.WINNER]


def test_findings_say_when_the_study_was_quick():
    assert "--quick" in collect_texts({"a": 2}, quick=True)[FindingKind.QUICK]


def test_findings_name_the_shifted_site():
    assert (
        "where site is north"
        in collect_texts({"a": 2}, split_column="site", site_shift=7)[FindingKind.THRESHOLD]
    )


def test_findings_count_the_shared_splits():
    assert (
        "9 of 10 splits"
        in collect_texts({"a": 1, "b": 1}, failed={"b": ["1"]})[FindingKind.INCOMPLETE]
    )


def test_findings_give_the_direction_against_the_reference():
    text = collect_texts({"a": 4, "b": 1.5, "c": 0.1}, reference="b", class_sizes=(200, 200))[
        FindingKind.REFERENCE
    ]
    assert "did better than Model c." in text
    assert "did worse than Model a." in text


def test_findings_name_the_better_feature_set():
    text = collect_texts({("MRI", "a"): 0.2, ("CSF", "a"): 3})[FindingKind.FEATURE_SETS]
    assert text == "The feature set CSF did better than MRI."


def test_findings_say_when_nothing_finished():
    assert list(collect_texts({"a": 1}, failed={"a": [*map(str, range(11))]})) == [
        FindingKind.INCOMPLETE
    ]


def test_findings_say_when_no_difference_is_detectable():
    texts = collect_texts({"a": 1, "b": 1, "c": 1, "d": 1}, split_counts={"a": 2})
    assert "too few splits" in texts[FindingKind.POWER]
