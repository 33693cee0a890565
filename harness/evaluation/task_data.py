"""A task on a feature set, and its preprocessed folds."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.model_selection.splits import Split
from harness.plugin_api.classifier import Classifier, Fold
from harness.plugin_api.preprocessing import FeatureSpec, PreprocessingStep
from harness.preprocessing.encoding import EncodedRows
from harness.preprocessing.pipeline import Preprocessor

MAX_CACHE_BYTES = 200_000_000


@dataclass(frozen=True)
class TaskData:
    """The arrays of one task and feature set, over all the rows of the cohort.

    Attributes
    ----------
    feature_spec : FeatureSpec
    steps : sequence of PreprocessingStep
    rows : EncodedRows
    y : ndarray of shape (n_cohort_rows,)
        Class indices; -1 for an unlabeled row, and -2 for an unused one.
    subjects, clusters : ndarray of shape (n_cohort_rows,)
        Each row's subject, and the set of subjects that it shares a fold with.
    classes : tuple of str
    cache_id : str
        Identifies this record in every worker that gets a copy of it.
    """

    feature_spec: FeatureSpec
    steps: Sequence[PreprocessingStep]
    rows: EncodedRows
    y: np.ndarray
    subjects: np.ndarray
    clusters: np.ndarray
    classes: tuple[str, ...]
    cache_id: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)


@dataclass(frozen=True)
class _PreprocessedSplit:
    preprocessor: Preprocessor
    X: np.ndarray
    X_test: np.ndarray


class _SplitCache:
    """Lets the classifiers that a worker evaluates share their preprocessing.

    Splits recur in cycles, where evicting the oldest would never hit, so a full cache stays as it
    is.
    """

    def __init__(self) -> None:
        self.entries: dict[tuple[object, ...], _PreprocessedSplit] = {}
        self.byte_count = 0

    def add(self, key: tuple[object, ...], entry: _PreprocessedSplit) -> None:
        # A fitted preprocessor may hold as much again as the training matrix.
        entry_bytes = 2 * entry.X.nbytes + entry.X_test.nbytes
        if self.byte_count + entry_bytes <= MAX_CACHE_BYTES:
            self.entries[key] = entry
            self.byte_count += entry_bytes


_split_cache = _SplitCache()


def prepare_fold(
    data: TaskData, split: Split, classifier: Classifier, seed: int
) -> tuple[Fold, Preprocessor]:
    """Preprocess a split, learning from its labelled training rows alone.

    Parameters
    ----------
    data : TaskData
    split : Split
    classifier : Classifier
        Decides whether the fold has unlabeled rows, and its `inputs`.
    seed : int
        Seed of the preprocessing steps.
    """
    fit_indices = split.train
    if classifier.unlabeled:
        fit_indices = np.concatenate([split.train, split.unlabeled])
    fit_rows = data.rows.select(fit_indices)
    test_rows = data.rows.select(split.test)

    cache_key = (data.cache_id, seed, fit_indices.tobytes(), split.test.tobytes())
    entry = _split_cache.entries.get(cache_key)
    if entry is None:
        preprocessor = Preprocessor(data.feature_spec, data.steps, seed)
        X = preprocessor.fit_transform(data.rows.select(split.train), data.y[split.train])
        if len(fit_indices) > len(split.train):
            X = preprocessor.transform(fit_rows)
        entry = _PreprocessedSplit(preprocessor, X, preprocessor.transform(test_rows))
        _split_cache.add(cache_key, entry)

    preprocessor = entry.preprocessor
    # Copies, so that a classifier that works in place cannot affect another.
    fold = Fold(
        X=entry.X.copy(),
        y=data.y[fit_indices],
        groups=data.clusters[fit_indices],
        X_test=entry.X_test.copy(),
        modalities={name: columns.copy() for name, columns in preprocessor.modalities_.items()},
        inputs=preprocessor.get_inputs(fit_rows, classifier.inputs),
        test_inputs=preprocessor.get_inputs(test_rows, classifier.inputs),
    )
    return fold, preprocessor
