"""A study's scores by split, and the estimates that every table takes from them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from harness.evaluation.ensemble import AUTO, COMBINED_TITLES
from harness.evaluation.records import SeriesKey
from harness.metrics.bootstrap import (
    RESAMPLE_COUNT,
    Resamples,
    compute_bootstrap_test,
    count_clusters_by_class,
    draw_resamples,
)
from harness.metrics.statistical_tests import Estimate, compute_corrected_t_test
from harness.plugin_api.preprocessing import FeatureSetKind
from harness.results.scorer import Score, Scorer
from harness.results.shared_cells import select_complete_block
from harness.results.unit_collection import UnitCollection
from harness.storage.results_store import ResultsStore
from harness.utils.random import derive_seed


class StudyScores:
    """Scores, and their means and paired differences with intervals.

    Intervals come from the corrected t test, or with `--split-column` from the subjects.

    Attributes
    ----------
    collection : UnitCollection
    scorer : Scorer
    tasks : dict
    is_split_by_column : bool
    """

    def __init__(self, store: ResultsStore, collection: UnitCollection, scorer: Scorer) -> None:
        self.collection = collection
        self.scorer = scorer
        self.tasks = store.manifest.tasks
        self.is_split_by_column = store.settings.split_column is not None
        self._store = store
        self._values: dict[tuple[SeriesKey, str], np.ndarray] = {}
        self._replicates: dict[tuple[SeriesKey, str], np.ndarray] = {}

    @cached_property
    def by_series(self) -> dict[SeriesKey, dict[str, Mapping[str, Score]]]:
        """Each series' scores, by planned split and then by metric."""
        scores: dict[SeriesKey, dict[str, Mapping[str, Score]]] = {}
        for outcome in self.collection.outcomes:
            if not outcome.key.is_final:
                series_scores = scores.setdefault(outcome.key.series, {})
                series_scores[outcome.key.split] = self.scorer.score_outcome(outcome)
        return scores

    @cached_property
    def problems(self) -> list[str]:
        """A message for each metric that raised an exception."""
        messages: dict[str, str] = {}
        for series_scores in self.by_series.values():
            for split_scores in series_scores.values():
                for name, score in split_scores.items():
                    if score.is_error:
                        messages.setdefault(name, f"The metric {name!r} failed: {score.reason}")
        return list(messages.values())

    def is_control(self, features: str) -> bool:
        """Return whether a feature set is a control. A study of controls alone has none."""
        entries = self._store.manifest.feature_sets
        has_biomarkers = not all(entry.kind.is_control for entry in entries.values())
        return has_biomarkers and entries[features].kind.is_control

    def is_panel(self, features: str) -> bool:
        """Return whether a feature set is a panel."""
        return self._store.manifest.feature_sets[features].kind is FeatureSetKind.PANEL

    def count_smallest_class(self, task: str) -> int:
        """Return the number of clusters in the smallest class of a task."""
        y = self._store.read_labels(task)
        clusters = self.scorer.people.cluster.to_numpy()
        return int(count_clusters_by_class(clusters[y >= 0], y[y >= 0]).min())

    def list_series(self, task: str) -> list[SeriesKey]:
        """Return the planned series of a task, without the panels, which have their own tests."""
        keys = [key for key in self.by_series if key.task == task]
        return [key for key in keys if not self.is_panel(key.features)]

    def list_feature_sets(self, task: str, is_control: bool) -> list[str]:
        """Return a task's control feature sets, or its biomarker sets."""
        names = dict.fromkeys(key.features for key in self.list_series(task))
        return [name for name in names if self.is_control(name) == is_control]

    def list_classifier_series(self, task: str, features: str) -> list[SeriesKey]:
        """Return the series of a task and feature set, without `auto` and `ensemble`."""
        keys = [key for key in self.list_series(task) if key.features == features]
        return [key for key in keys if key.classifier not in COMBINED_TITLES]

    def find_representative(self, task: str, features: str) -> SeriesKey | None:
        """Return `auto`, or the only classifier with a result: no hindsight chose either."""
        units = self.collection.held_out_units
        auto = SeriesKey(task, features, AUTO)
        if units.get(auto):
            return auto
        finished = [key for key in self.list_classifier_series(task, features) if units[key]]
        return finished[0] if len(finished) == 1 else None

    def select_shared_splits(
        self, keys: Sequence[SeriesKey], metric: str
    ) -> tuple[list[SeriesKey], list[str]]:
        """Return those of one task's `keys` that can be compared, and the splits that they share.

        A series is left out if it would cost more than half of the shortest plan's splits.
        """
        if not keys:
            return [], []
        splits = self.tasks[keys[0].task].splits
        has_score = np.isfinite([self.get_values(key, metric) for key in keys])
        scored_splits = {split for split, column in zip(splits, has_score.T) if column.any()}
        planned_count = min(len(scored_splits & self.by_series[key].keys()) for key in keys)
        key_indices, split_indices = select_complete_block(has_score, planned_count / 2)
        return [keys[index] for index in key_indices], [splits[index] for index in split_indices]

    def get_values(self, key: SeriesKey, metric: str) -> np.ndarray:
        """Return a series' score in each split of its task, with NaN where it has none."""
        if (key, metric) not in self._values:
            scores = self.by_series[key]
            splits = self.tasks[key.task].splits
            values = [scores[name][metric].value if name in scores else np.nan for name in splits]
            self._values[key, metric] = np.array(values)
        return self._values[key, metric]

    def estimate_score(
        self, key: SeriesKey, metric: str, splits: Sequence[str] | None = None
    ) -> Estimate:
        """Return the mean of a series on `splits`, or by default on all that it finished."""
        bounds = self.scorer.task_metrics[key.task][metric].bounds
        return self._estimate_contrast([(key, 1)], metric, splits).clip_interval(bounds)

    def estimate_difference(
        self, a: SeriesKey, b: SeriesKey, metric: str, splits: Sequence[str] | None = None
    ) -> Estimate:
        """Return `a` minus `b` on those of `splits` that both finished."""
        if a.task != b.task:
            raise ValueError(f"a and b must be of one task, got {a.task!r} and {b.task!r}.")
        return self._estimate_contrast([(a, 1), (b, -1)], metric, splits)

    def _estimate_contrast(
        self, terms: Sequence[tuple[SeriesKey, int]], metric: str, splits: Sequence[str] | None
    ) -> Estimate:
        task = terms[0][0].task
        entry = self.tasks[task]
        values = np.sum([sign * self.get_values(key, metric) for key, sign in terms], axis=0)
        if splits is not None:
            selected = set(splits)
            values[[split not in selected for split in entry.splits]] = np.nan
        if not self.is_split_by_column:
            return compute_corrected_t_test(values, entry.test_share)
        replicates = np.sum([sign * self._get_replicates(key, metric) for key, sign in terms], 0)
        class_sizes = [self._class_sizes.get((task, name), np.empty(0)) for name in entry.splits]
        bounds = self.scorer.task_metrics[task][metric].bounds
        return compute_bootstrap_test(values, replicates, class_sizes, entry.test_share, bounds)

    def _get_replicates(self, key: SeriesKey, metric: str) -> np.ndarray:
        """Return a series' bootstrap scores, of shape (n_splits, n_resamples)."""
        if (key, metric) not in self._replicates:
            record = self.scorer.task_metrics[key.task][metric]
            splits = self.tasks[key.task].splits
            replicates = np.full((len(splits), RESAMPLE_COUNT), np.nan)
            for unit in self.collection.held_out_units[key]:
                resamples = self._resamples[key.task].select(unit.predictions.rows)
                replicates[splits.index(unit.key.split)] = self.scorer.score_resamples(
                    record, unit.predictions, unit.calibration.priors, resamples
                )
            self._replicates[key, metric] = replicates
        return self._replicates[key, metric]

    @cached_property
    def _resamples(self) -> dict[str, Resamples]:
        """Each task's samples of the cohort's rows. All series share them, so tests are paired."""
        people = self.scorer.people
        split_codes, _ = pd.factorize(people.split, sort=True, use_na_sentinel=False)
        resamples = {}
        for task, entry in self.tasks.items():
            y = self._store.read_labels(task)
            is_labelled = y >= 0
            # Rows outside the task form one cluster, so that they decide no subject's stratum.
            clusters = np.where(is_labelled, people.cluster, -1)
            strata = np.where(is_labelled, split_codes * len(entry.classes) + y, -1)
            seed = derive_seed(self._store.settings.seed, "bootstrap", task)
            resamples[task] = draw_resamples(clusters, strata, seed)
        return resamples

    @cached_property
    def _class_sizes(self) -> dict[tuple[str, str], np.ndarray]:
        """The held-out clusters of each class, for each task and split."""
        clusters = self.scorer.people.cluster.to_numpy()
        predictions_by_split = {
            (unit.key.task, unit.key.split): unit.predictions
            for units in self.collection.held_out_units.values()
            for unit in units
        }
        return {
            split: count_clusters_by_class(clusters[predictions.rows], predictions.y_true)
            for split, predictions in predictions_by_split.items()
        }
