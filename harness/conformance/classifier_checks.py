"""The rules for a classifier. Each failure says how to fix it."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from harness.conformance.check import PICKLABLE, Check, NotApplicableError, is_close, require
from harness.conformance.synthetic_folds import (
    TEST_ROW_COUNT,
    get_class_counts,
    get_shape,
    hide_labels,
    make_fold,
    select_input_rows,
)
from harness.plugin_api.classifier import Classifier, Fold, Params
from harness.plugin_api.estimator_utils import (
    Scores,
    build_estimator,
    call_scoring_method,
    fit_estimator,
    raw_scores,
    score_candidates,
    score_plainly,
    validate_class_scores,
)
from harness.utils.signatures import select_accepted_arguments

TRIAL_COUNT = 3
SINGLE_ROW_COUNT = 5
# Wide enough for rounding errors to grow over a network's training, and no wider.
ACCELERATED_TOLERANCE = 0.02
MIN_LIMITS = {"max_rows": 2, "max_columns": 1, "max_classes": 2}


def _suggest_candidates(classifier: Classifier, fold: Fold) -> list[Params]:
    """Return both ends of the path, for a few random trials."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    candidates = []
    for _ in range(TRIAL_COUNT):
        path = classifier.suggest(study.ask(), get_shape(fold))
        candidates.append(path[0])
        if len(path) > 1:
            candidates.append(path[-1])
    return candidates


def _build_candidate(classifier: Classifier, fold: Fold) -> Any:
    return build_estimator(classifier, _suggest_candidates(classifier, fold)[-1], seed=0)


def _build_estimators(classifier: Classifier, candidates: list[Params]) -> list[Any]:
    return [build_estimator(classifier, params, seed=0) for params in candidates]


def _make_fold_pair(classifier: Classifier, class_count: int) -> list[Fold]:
    folds = [make_fold(classifier, class_count, seed) for seed in (0, 1)]
    if classifier.unlabeled:
        hide_labels(folds[1])
    return folds


def _require_plain_scores(
    classifier: Classifier,
    candidates: list[Params],
    folds: list[Fold],
    scores: Scores,
    subject: str,
) -> None:
    """Require that `scores[candidate][fold]`, which `subject` gave, are those of plain fits."""
    require(
        [len(fold_scores) for fold_scores in scores] == [len(folds)] * len(candidates),
        f"make {subject} return one array for each estimator and fold",
    )
    plain_classifier = classifier.replace(fast_path=None)
    plain_scores = score_candidates(plain_classifier, candidates, folds, seed=0, device="cpu")
    for params, actual, expected in zip(candidates, scores, plain_scores):
        require(
            _are_all_close(actual, expected),
            f"make {subject} return what raw_scores gives after a plain fit with {params}",
        )


def _are_all_close(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> bool:
    return all(is_close(*pair, ACCELERATED_TOLERANCE) for pair in zip(actual, expected))


def check_fresh_estimators(classifier: Classifier) -> None:
    """build() needs no arguments and returns a new estimator, with scores, each time."""
    estimator = classifier.build()
    require(estimator is not classifier.build(), "make build() create a fresh estimator each time")
    require(
        hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba"),
        "give the estimator a decision_function or a predict_proba",
    )


def check_class_scores(classifier: Classifier) -> None:
    """Whatever the space suggests, the estimator gives one finite score per row and class."""
    for class_count in get_class_counts(classifier):
        fold = make_fold(classifier, class_count)
        y_test = np.arange(TEST_ROW_COUNT) % class_count
        accuracies = []
        for estimator in _build_estimators(
            classifier, [{}, *_suggest_candidates(classifier, fold)]
        ):
            scores = score_plainly(estimator, fold)
            scores = validate_class_scores(scores, TEST_ROW_COUNT, class_count)
            accuracies.append(np.mean(scores.argmax(axis=1) == y_test))
            y_pred = call_scoring_method(estimator.predict, fold.X_test.copy(), fold.test_inputs)
            require(
                set(y_pred) <= set(range(class_count)),
                "make predict() return the labels it was given, 0..K-1",
            )
        require(
            max(accuracies) > 0.5 / class_count,
            "order the scores by class 0..K-1, with larger meaning likelier",
        )


def check_deterministic(classifier: Classifier) -> None:
    """Two fits with one seed agree."""
    fold = make_fold(classifier)
    first_scores = score_plainly(_build_candidate(classifier, fold), fold)
    second_scores = score_plainly(_build_candidate(classifier, fold), fold)
    require(
        np.array_equal(first_scores, second_scores),
        "give the estimator a random_state parameter, and draw every random number from it",
    )


def check_row_independence(classifier: Classifier) -> None:
    """A row scores the same alone as in a batch."""
    fold = make_fold(classifier)
    estimator = _build_candidate(classifier, fold)
    batch_scores = score_plainly(estimator, fold)
    for index in range(SINGLE_ROW_COUNT):
        row = slice(index, index + 1)
        inputs = select_input_rows(fold.test_inputs, row)
        require(
            is_close(raw_scores(estimator, fold.X_test[row].copy(), **inputs), batch_scores[row]),
            "compute nothing from the rows being scored (put networks in eval mode)",
        )


def check_refit_parameters(classifier: Classifier) -> None:
    """build() accepts the parameters in `refit`."""
    classifier.build(**classifier.refit)


def check_unlabeled_rows(classifier: Classifier) -> None:
    """If `unlabeled` is declared, rows with y = -1 are accepted and are not a class."""
    fold = make_fold(classifier)
    estimator = _build_candidate(classifier, fold)
    hide_labels(fold)
    require(
        score_plainly(estimator, fold).shape in [(TEST_ROW_COUNT,), (TEST_ROW_COUNT, 2)],
        "treat y = -1 as unlabeled, not as a class",
    )


def check_device_parameter(classifier: Classifier) -> None:
    """If `gpu` is declared, the estimator has a `device` parameter."""
    names = [path.rpartition("__")[2] for path in classifier.build().get_params()]
    require("device" in names, "give the estimator a device parameter, or remove gpu=True")


def check_fast_path(classifier: Classifier) -> None:
    """A fast path gives the scores of fitting each candidate on each fold."""
    for class_count in get_class_counts(classifier):
        folds = _make_fold_pair(classifier, class_count)
        candidates = _suggest_candidates(classifier, folds[0])
        scores = score_candidates(classifier, candidates, folds, seed=0, device="cpu")
        _require_plain_scores(classifier, candidates, folds, scores, "the fast path")


def check_batch_path(classifier: Classifier) -> None:
    """batch_path gives each request the scores of plain fits, whatever else is in the batch."""
    assert classifier.batch_path is not None
    class_counts = get_class_counts(classifier)
    fold_lists = [_make_fold_pair(classifier, class_count) for class_count in class_counts]
    fold_lists.append([make_fold(classifier, seed=2)])
    candidate_lists = [_suggest_candidates(classifier, folds[0])[-2:] for folds in fold_lists]
    estimator_lists = [_build_estimators(classifier, candidates) for candidates in candidate_lists]
    results = classifier.batch_path(list(zip(estimator_lists, fold_lists)))
    require(len(results) == len(fold_lists), "make batch_path return one result for each request")
    for candidates, folds, scores in zip(candidate_lists, fold_lists, results):
        _require_plain_scores(classifier, candidates, folds, scores, "batch_path")


def check_batch_fit(classifier: Classifier) -> None:
    """batch_fit leaves each estimator as a plain fit on its own fold would."""
    assert classifier.batch_fit is not None
    folds = []
    for class_count in get_class_counts(classifier):
        folds += _make_fold_pair(classifier, class_count)
    estimators = [_build_candidate(classifier, fold) for fold in folds]
    classifier.batch_fit(estimators, folds)
    for estimator, fold in zip(estimators, folds):
        actual = raw_scores(estimator, fold.X_test.copy(), **fold.test_inputs)
        expected = score_plainly(_build_candidate(classifier, fold), fold)
        require(
            is_close(actual, expected, ACCELERATED_TOLERANCE),
            "make batch_fit fit estimators[i] on folds[i], as its own fit() would",
        )


def check_inputs(classifier: Classifier) -> None:
    """fit() accepts each of `inputs`, and a row of a new or unknown site gets finite scores."""
    fold = make_fold(classifier)
    estimator = _build_candidate(classifier, fold)
    accepted_inputs = select_accepted_arguments(estimator.fit, fold.inputs)
    for name in classifier.inputs:
        require(name in accepted_inputs, f"give fit() a {name} parameter, or remove it from inputs")
    if "site" in classifier.inputs:
        sites = np.resize([-1, fold.inputs["site"].max() + 1], TEST_ROW_COUNT)
        fold = replace(fold, test_inputs={**fold.test_inputs, "site": sites})
    fit_estimator(estimator, fold)
    scores = raw_scores(estimator, fold.X_test, **fold.test_inputs)
    validate_class_scores(scores, TEST_ROW_COUNT, class_count=2)


def check_size_limits(classifier: Classifier) -> None:
    """Each size limit is an integer that admits some problem."""
    for name, minimum in MIN_LIMITS.items():
        limit = getattr(classifier, name)
        is_valid = limit is None or (isinstance(limit, int | np.integer) and limit >= minimum)
        require(is_valid, f"set {name} to None or an integer >= {minimum}, not {limit!r}")


def check_required_modules(classifier: Classifier) -> None:
    """`requires` holds names of modules, and those that are installed can be imported."""
    for module in classifier.requires:
        require(
            all(part.isidentifier() for part in module.split(".")),
            f"name the module to import in requires, not the distribution {module!r}",
        )
    if classifier.get_skip_reason() is not None:
        raise NotApplicableError(classifier.get_skip_reason())
    for module in classifier.requires:
        import_module(module)


REQUIRED_MODULES = Check("required modules", check_required_modules, ("requires",))
CLASSIFIER_CHECKS = (
    Check("fresh estimators", check_fresh_estimators),
    PICKLABLE,
    Check("two and three classes", check_class_scores),
    Check("same seed same result", check_deterministic),
    Check("row independence", check_row_independence),
    Check("refit parameters", check_refit_parameters, ("refit",)),
    Check("unlabeled rows", check_unlabeled_rows, ("unlabeled",)),
    Check("device parameter", check_device_parameter, ("gpu",)),
    Check("fast path equals plain path", check_fast_path, ("fast_path",)),
    Check("batch path equals plain path", check_batch_path, ("batch_path",)),
    Check("batch fit equals plain fit", check_batch_fit, ("batch_fit",)),
    Check("declared inputs", check_inputs, ("inputs",)),
    Check("size limits", check_size_limits, tuple(MIN_LIMITS)),
    REQUIRED_MODULES,
)
