from collections import Counter

import numpy as np
import pytest

from harness import Classifier, Path, Shape
from harness.model_selection.candidate_scores import ValidationTargets
from harness.model_selection.search import HyperparameterSearch

Y = np.arange(60) % 2
NOISE = np.random.default_rng(0).normal(size=(3, 60))


def refuse_to_build(**params):
    raise AssertionError("the search must not build an estimator")


def suggest_signal(trial):
    return {"signal": trial.suggest_int("signal", 1, 9) / 4}


def make_search(trial_count=25, **fields):
    classifier = Classifier("scripted", refuse_to_build, **fields)
    targets = [ValidationTargets(Y, np.ones(60))] * 3
    return HyperparameterSearch(classifier, Shape(120, 1, 2, {}), targets, trial_count, seed=0)


def run_search(search):
    """Answer with scores that improve with `signal`. Return each (params, fold) asked for."""
    asked = []
    while (request := search.ask()) is not None:
        scores = []
        for params in request.candidates:
            scores.append(
                [params.get("signal", 0) * Y + NOISE[fold] for fold in request.fold_indices]
            )
            asked += [(params, fold) for fold in request.fold_indices]
        search.tell(scores)
    return asked


def test_search_selects_best_candidate_asked_for():
    search = make_search(space=suggest_signal)
    asked = run_search(search)
    assert search.get_best_result().params["signal"] == max(params["signal"] for params, _ in asked)


def test_search_never_asks_twice():
    asked = run_search(make_search(space=suggest_signal))
    assert max(Counter(map(repr, asked)).values()) == 1


def test_search_prunes_after_first_fold():
    search = make_search(9, space=lambda trial: {"signal": trial.suggest_float("signal", 0, 2)})
    assert Counter(fold for _, fold in run_search(search)) == {0: 9, 1: 3, 2: 3}


def test_search_without_trials_scores_defaults():
    assert run_search(make_search(0, space=suggest_signal)) == [({}, 0), ({}, 1), ({}, 2)]


def test_search_reports_parameter_at_end_of_path():
    search = make_search(path=Path("signal", [0, 0.5, 1, 1.5, 2]))
    run_search(search)
    result = search.get_best_result()
    assert (result.params_at_bounds, result.candidate_count) == ({"signal": "high"}, 5)


def test_tell_rejects_scores_that_are_not_finite():
    search = make_search(0)
    search.ask()
    with pytest.raises(FloatingPointError):
        search.tell([[np.full(60, np.nan)] * 3])
