"""Build an estimator, fit it, and read its scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness.plugin_api.classifier import Classifier, Fold, Params, Scores
from harness.utils.signatures import has_parameter, select_accepted_arguments

MIN_PROBABILITY = 1e-4

PathFit = tuple[Any, list[Any], Fold]


def set_existing_params(estimator: Any, **param_overrides: Any) -> Any:
    """Set those of `param_overrides` that the estimator, or one nested in it, has."""
    if not hasattr(estimator, "get_params"):
        return estimator
    params = estimator.get_params()
    changes = {}
    for path, value in params.items():
        owner_path, _, name = path.rpartition("__")
        if name not in param_overrides:
            continue
        owner = params.get(owner_path, estimator)
        is_scikit_learn = type(owner).__module__.startswith("sklearn.")
        # To scikit-learn None already means one job, and some of its estimators warn about 1.
        if name == "n_jobs" and value is None and is_scikit_learn:
            continue
        changes[path] = param_overrides[name]
    if changes:
        estimator.set_params(**changes)
    return estimator


def build_estimator(classifier: Classifier, params: Params, seed: int, device: str = "cpu") -> Any:
    """Return a new, seeded, single-threaded estimator."""
    estimator = classifier.build(**params)
    return set_existing_params(estimator, random_state=seed, n_jobs=1, device=device)


def fit_estimator(estimator: Any, fold: Fold) -> Any:
    """Fit on a fold, with its modalities and groups if the estimator takes them."""
    set_existing_params(estimator, modalities=fold.modalities)
    arguments = dict(fold.inputs)
    if has_parameter(estimator.fit, "groups"):
        arguments["groups"] = fold.groups
    # An estimator may work in place, and the fold serves other trials too.
    estimator.fit(fold.X.copy(), fold.y.copy(), **arguments)
    return estimator


def call_scoring_method(method: Callable[..., Any], X: np.ndarray, inputs: Mapping) -> np.ndarray:
    """Call a scoring method with those of `inputs` that it accepts."""
    return np.asarray(method(X, **select_accepted_arguments(method, inputs)))


def raw_scores(estimator: Any, X: np.ndarray, **inputs: Any) -> np.ndarray:
    """Return a fitted estimator's decision values, or else its clipped log probabilities.

    Parameters
    ----------
    estimator : fitted estimator
    X : ndarray of shape (n_samples, n_features)
    **inputs
        `Fold.test_inputs`, for a classifier that declares `inputs`.

    Returns
    -------
    scores : ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
    """
    if hasattr(estimator, "decision_function"):
        return call_scoring_method(estimator.decision_function, X, inputs).astype(float)
    return log_probabilities(call_scoring_method(estimator.predict_proba, X, inputs))


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """Return the raw scores of an estimator that has no decision function.

    Parameters
    ----------
    probabilities : ndarray of shape (..., n_classes)

    Returns
    -------
    scores : ndarray of the same shape
    """
    return np.log(np.clip(probabilities, MIN_PROBABILITY, 1), dtype=float)


def validate_class_scores(scores: Any, row_count: int, class_count: int) -> np.ndarray:
    """Return raw scores as a finite array of shape (row_count, class_count)."""
    scores = np.asarray(scores, dtype=float)
    if scores.ndim == 1:
        scores = scores[:, None] * [-0.5, 0.5]
    expected_shape = (row_count, class_count)
    if scores.shape != expected_shape:
        raise ValueError(f"expected scores of shape {expected_shape}, got {scores.shape}")
    if not np.isfinite(scores).all():
        raise FloatingPointError("the estimator's scores are not finite")
    return scores


def score_plainly(estimator: Any, fold: Fold) -> np.ndarray:
    """Fit on a fold, and return the raw scores of its test rows."""
    fit_estimator(estimator, fold)
    return raw_scores(estimator, fold.X_test.copy(), **fold.test_inputs)


def score_candidates(
    classifier: Classifier, candidates: list[Params], folds: list[Fold], seed: int, device: str
) -> Scores:
    """Return `scores[candidate][fold]`, by the fastest path that the classifier has."""
    if classifier.fast_path or classifier.batch_path:
        estimators = [build_estimator(classifier, params, seed, device) for params in candidates]
        if classifier.fast_path:
            return classifier.fast_path(estimators, folds)
        assert classifier.batch_path is not None
        return classifier.batch_path([(estimators, folds)])[0]
    scores = []
    for params in candidates:
        fold_scores = []
        for fold in folds:
            estimator = build_estimator(classifier, params, seed, device)
            fold_scores.append(score_plainly(estimator, fold))
        scores.append(fold_scores)
    return scores


def share_fits(
    estimators: list[Any],
    folds: list[Fold],
    parameter: str,
    score: Callable[[list[PathFit]], Iterable[Sequence[np.ndarray]]],
) -> list[list[np.ndarray]]:
    """Implement a fast path in which estimators that differ only in `parameter` share one fit.

    Parameters
    ----------
    estimators, folds : list
        The arguments of the fast path.
    parameter : str
        The parameter of the `Path`.
    score : callable
        Gets a list of fits, each `(estimator, values of the parameter, fold)`, and returns for
        each fit the raw scores at each of its values.

    Returns
    -------
    scores : list of list of ndarray
        `scores[estimator][fold]`.
    """
    values_by_group: dict[str, dict[int, Any]] = defaultdict(dict)
    for index, estimator in enumerate(estimators):
        params = estimator.get_params(deep=False)
        value = params.pop(parameter)
        values_by_group[repr(params)][index] = value

    fits = []
    indices_by_fit = []
    for value_by_index in values_by_group.values():
        indices = list(value_by_index)
        for fold in folds:
            fits.append((estimators[indices[0]], list(value_by_index.values()), fold))
            indices_by_fit.append(indices)

    scores: list[list[np.ndarray]] = [[] for _ in estimators]
    for indices, path_scores in zip(indices_by_fit, score(fits), strict=True):
        for index, fold_scores in zip(indices, path_scores, strict=True):
            scores[index].append(fold_scores)
    return scores
