import pytest

from harness import (
    ControlVerdict,
)
from tests.results.synthetic_study import (
    TASK,
    simulate_results,
)


def draw_conclusion(separations, **options):
    (conclusion,) = simulate_results(separations, **options).conclusions[TASK]
    return conclusion


def test_conclusion_has_margins_that_favour_the_winner():
    conclusion = draw_conclusion({"weak": 0.2, "strong": 3, "middle": 1})
    assert (conclusion.winner, conclusion.runner_up) == ("strong", "middle")
    assert conclusion.margin.ci_low > 0
    assert conclusion.accuracy_margin.ci_low > 0


def test_detectable_difference_shrinks_with_more_subjects():
    small, large = (
        draw_conclusion({"a": 1, "b": 1}, class_sizes=(size, size)) for size in (30, 1000)
    )
    assert 0 < large.detectable_accuracy < small.detectable_accuracy / 2


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ({}, ControlVerdict.NO_CONTROLS),
        ({"demographics": 0.1, "site": 0.1}, ControlVerdict.BEATS_ALL),
        ({"demographics": 0.1, "site": 2}, ControlVerdict.NOT_SHOWN),
        ({"missingness": 5}, ControlVerdict.NOT_SHOWN),
    ],
)
def test_control_verdict_needs_every_control(controls, expected):
    separations = {"lr": 2} | {(name, "lr"): separation for name, separation in controls.items()}
    assert draw_conclusion(separations).control_verdict is expected


def test_control_without_a_score_is_not_beaten():
    conclusion = draw_conclusion(
        {"a": 3, ("site", "lr"): 0.1}, failed={"lr": [*map(str, range(11))]}
    )
    assert conclusion.unbeaten_controls == ["site"]
