"""A classifier plugin, and the records that the harness passes to it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from harness.utils.signatures import needs_argument

if TYPE_CHECKING:
    import numpy as np
    from optuna.trial import BaseTrial

Params = dict[str, Any]
Scores = Sequence[Sequence["np.ndarray"]]
T = TypeVar("T")
MAX_FOLD_CACHE_BYTES = 100_000_000
CLASSIFIER_INPUTS = ("missing", "feature_names", "site", "covariates")
ACCELERATED_FUNCTIONS = ("fast_path", "batch_path", "batch_fit")


@dataclass(frozen=True)
class Shape:
    """The size of the training data that a search space is asked about.

    Attributes
    ----------
    rows : int
        Labelled rows of the smallest inner training fold.
    columns : int
        Columns after preprocessing.
    classes : int
    modalities : dict
        The number of columns of each modality.
    unlabeled : int
        Unlabeled rows.
    """

    rows: int
    columns: int
    classes: int
    modalities: Mapping[str, int]
    unlabeled: int = 0


@dataclass(frozen=True)
class Path:
    """A parameter whose values are all tried with each trial, because one fit gives them all.

    Attributes
    ----------
    parameter : str
        A parameter of `build`.
    values : sequence or callable
        The values, or a function from the `Shape` to the values.
    """

    parameter: str
    values: Sequence[Any] | Callable[[Shape], Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Fold:
    """Preprocessed rows to fit on, and rows to score.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        Finite, scaled features.
    y : ndarray of shape (n_samples,)
        Class indices, or -1 for an unlabeled row.
    groups : ndarray of shape (n_samples,)
        Rows with the same number must stay on one side of any split.
    X_test : ndarray of shape (n_test_samples, n_features)
    modalities : dict
        The column indices of each modality.
    inputs, test_inputs : dict
        The keyword arguments that `Classifier.inputs` asks for, for `X` and for `X_test`.
    """

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    X_test: np.ndarray
    modalities: dict[str, np.ndarray]
    inputs: Mapping[str, Any] = field(default_factory=dict)
    test_inputs: Mapping[str, Any] = field(default_factory=dict)
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, computed once for all of a unit's trials if memory allows.

        Parameters
        ----------
        key : hashable
            Identifies the value within this fold.
        compute : callable
            Takes no argument.
        """
        if key in self._cache:
            return self._cache[key]
        value = compute()
        values = [value, *self._cache.values()]
        total_bytes = sum(getattr(item, "nbytes", 0) for item in values)
        if total_bytes <= MAX_FOLD_CACHE_BYTES:
            self._cache[key] = value
        return value


@dataclass(frozen=True)
class Classifier:
    """A classifier plugin. Only `name` and `build` are required.

    Attributes
    ----------
    name : str
        What `--classifiers` calls it.
    build : callable
        `build(**params)` returns a new scikit-learn estimator with `decision_function` or
        `predict_proba`.
    space : callable, optional
        `space(trial)` or `space(trial, shape)` returns parameters for `build`.
    title : str
        The full name, for the report.
    path : Path, optional
        Expands each trial along one parameter, unless the space sets that parameter itself.
    fast_path : callable, optional
        `fast_path(estimators, folds)` gets unfitted estimators and returns `scores[e][f]`: what
        `raw_scores` would give on `folds[f].X_test` after fitting estimator `e` on that fold.
    refit : dict
        Parameters for the last fit alone, unless the space sets them, such as more trees.
    unlabeled : bool
        The estimator also learns from rows with y = -1.
    gpu : bool
        The estimator has a `device` parameter that accepts "cuda".
    default : bool
        It runs when `--classifiers` is not given.
    cost : float
        Rough time relative to logistic regression. The longest units start first.
    citation : str
        A reference for the report's methods section.
    inputs : tuple of str
        Keyword arguments that `fit` gets, and the scoring methods too if they accept them:
        `missing`, a boolean array of the shape of X that is true where a value was imputed;
        `feature_names`, one per column; `site`, an integer per row, -1 where unknown; and
        `covariates`, a DataFrame of scaled demographics and confounds.
    requires : tuple of str
        Modules that must be installed. Without one, the classifier is skipped.
    max_rows, max_columns, max_classes : int, optional
        The classifier is skipped on a larger problem.
    batch_path : callable, optional
        `batch_path(requests)` gets one `(estimators, folds)` pair for each of many units, and
        returns for each pair what `fast_path` would. A GPU then evaluates those units together.
    batch_fit : callable, optional
        `batch_fit(estimators, folds)` fits `estimators[i]` on `folds[i]`, in place.
    by_name_only : bool
        `--classifiers all` leaves it out, for example because it downloads weights.
    handles_incomplete : bool
        It is made for subjects who lack a modality, and joins the defaults with
        `--keep-incomplete`.
    """

    name: str
    build: Callable[..., Any]
    space: Callable[..., Params] | None = None
    title: str = ""
    path: Path | None = None
    fast_path: Callable[[list[Any], list[Fold]], Scores] | None = None
    refit: Mapping[str, Any] = field(default_factory=dict)
    unlabeled: bool = False
    gpu: bool = False
    default: bool = True
    cost: float = 1.0
    citation: str = ""
    inputs: Sequence[str] = ()
    requires: Sequence[str] = ()
    max_rows: int | None = None
    max_columns: int | None = None
    max_classes: int | None = None
    batch_path: Callable[[list[tuple[list[Any], list[Fold]]]], Sequence[Scores]] | None = None
    batch_fit: Callable[[list[Any], list[Fold]], None] | None = None
    by_name_only: bool = False
    handles_incomplete: bool = False

    def __post_init__(self) -> None:
        for name in ("inputs", "requires"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        for name in self.inputs:
            if name not in CLASSIFIER_INPUTS:
                raise ValueError(
                    f"inputs of classifier {self.name!r} must be among {CLASSIFIER_INPUTS}, "
                    f"got {name!r}."
                )

    def replace(self, **changes: Any) -> Classifier:
        """Return a variant with these fields changed.

        A new `build` or `fast_path` drops the accelerated functions that are not given with it,
        since they were written for the old one. A new `name` drops the title.
        """
        implied_changes: Params = {}
        if "build" in changes or "fast_path" in changes:
            implied_changes = dict.fromkeys(ACCELERATED_FUNCTIONS)
        if "name" in changes:
            implied_changes["title"] = ""
        return dataclasses.replace(self, **implied_changes | changes)

    def suggest(self, trial: BaseTrial, shape: Shape) -> list[Params]:
        """Return the candidates of one trial: its parameters at each point of the path.

        Parameters
        ----------
        trial : optuna.Trial
        shape : Shape
        """
        if self.space is None:
            params: Params = {}
        elif needs_argument(self.space, 1, "shape"):
            params = self.space(trial, shape)
        else:
            params = self.space(trial)
        if self.path is None or self.path.parameter in params:
            return [params]
        values = self.path.values
        if callable(values):
            values = values(shape)
        return [params | {self.path.parameter: value} for value in values]

    def get_skip_reason(self, shape: Shape | None = None) -> str | None:
        """Return why the classifier cannot run, or None if it can.

        Parameters
        ----------
        shape : Shape, optional
            The size of the problem. Without it, only `requires` is checked.
        """
        for module in self.requires:
            if find_spec(module.partition(".")[0]) is None:
                return f"it needs the package {module}, which is not installed"
        if shape is None:
            return None
        sizes = [
            ("rows", shape.rows + shape.unlabeled, self.max_rows),
            ("columns", shape.columns, self.max_columns),
            ("classes", shape.classes, self.max_classes),
        ]
        for dimension, size, limit in sizes:
            if limit is not None and size > limit:
                return f"it takes at most {limit:,} {dimension}, and the problem has {size:,}"
        return None
