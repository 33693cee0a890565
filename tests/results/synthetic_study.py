"""Studies whose predictions are simulated, so that the truth is known and nothing is trained."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness import FeatureSetKind, Predictions, Results, UnitResult
from harness.data.cohort import Cohort
from harness.evaluation.decision_rules import apply_decision_rule
from harness.evaluation.records import UnitFailure
from harness.metrics.classification import harness_metrics
from harness.model_selection.calibration import Calibration
from harness.model_selection.splits import (
    make_column_splits,
    make_final_split,
    make_repeated_splits,
)
from harness.plugin_api.registry import Registry
from harness.settings import Settings
from harness.storage.manifest import (
    ClassifierEntry,
    FeatureSetEntry,
    Manifest,
    SeriesEntry,
    TaskEntry,
)
from harness.utils.random import derive_seed

TASK = "task"
CLASSES = ("CN", "AD", "MCI")


def make_cohort(class_sizes=(60, 40), seed=0):
    """Return a cohort of two sites with three noise features, and its class indices."""
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    index = np.arange(len(y))
    sites = np.where(index % 2, "north", "south")
    people = pd.DataFrame(
        {
            "subject": [f"P{number}" for number in index],
            "visit": "bl",
            "diagnosis": np.array(CLASSES)[y],
            "site": sites,
            "split": sites,
            "sex": None,
            "age": np.nan,
            "education": np.nan,
            "batch": np.nan,
            "group": index,
            "cluster": index,
        }
    )
    features = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(y), 3)), columns=[*"xyz"])
    empty = pd.DataFrame()
    return Cohort(people, features, empty, empty, empty, {"all": [*"xyz"]}, {"subject": "id"}), y


class SimulatedStore:
    """The reading interface of `ResultsStore`, over calibrated Gaussian scores.

    Parameters
    ----------
    separations : dict
        The signal of each classifier on the feature set "all", or of each (features, classifier).
    failed, split_counts : dict
        By classifier: the splits that fail, and the number of splits planned.
    site_shift : float
        Added to the held-out log odds of the second class at the site "north".
    """

    def __init__(
        self,
        separations,
        class_sizes=(60, 40),
        failed=None,
        split_counts=None,
        site_shift=0.0,
        seed=0,
        **settings,
    ):
        self.directory = Path("simulated")
        self.settings = Settings(**{"repeats": 2} | settings)
        self.cohort, self.y = make_cohort(class_sizes, seed)
        self.separations = {
            ("all", name) if isinstance(name, str) else name: separation
            for name, separation in separations.items()
        }
        self.failed = failed or {}
        self.site_shift = site_shift
        self.seed = seed
        clusters = self.cohort.people.cluster.to_numpy()
        if self.settings.split_column:
            splits = make_column_splits(self.y, clusters, self.cohort.people.split.to_numpy(object))
        else:
            splits = make_repeated_splits(self.y, clusters, 5, self.settings.repeats, seed)
        self.splits = {split.name: split for split in [*splits, make_final_split(self.y)]}
        self.manifest = self._make_manifest(splits, split_counts or {})

    def _make_manifest(self, splits, split_counts):
        names = [split.name for split in splits]
        classes = list(CLASSES[: self.y.max() + 1])
        test_share = len(splits[0].test) / len(splits[0].train)
        kinds = {kind.value: kind for kind in FeatureSetKind}
        return Manifest(
            name="simulated",
            study_id="",
            data="",
            settings={},
            packages=[],
            tasks={
                TASK: TaskEntry(
                    title="Task", classes=classes, labels="", splits=names, test_share=test_share
                )
            },
            classifiers={
                name: ClassifierEntry(title=f"Model {name}", code="")
                for _, name in self.separations
            },
            feature_sets={
                features: FeatureSetEntry(
                    kind=kinds.get(features, FeatureSetKind.BIOMARKERS), steps=[]
                )
                for features, _ in self.separations
            },
            skipped_tasks={},
            skipped_series=[],
            series=[
                SeriesEntry(
                    task=TASK,
                    features=features,
                    classifier=name,
                    splits=[*names[: split_counts.get(name)], "final"],
                )
                for features, name in self.separations
            ],
        )

    def read_labels(self, task):
        return self.y

    def read_failure(self, key):
        return UnitFailure(key, "out of memory")

    def read_unit(self, key):
        if key.split in self.failed.get(key.classifier, ()):
            return None
        split = self.splits[key.split]
        priors = np.bincount(self.y) / len(self.y)
        is_permuted = key.variant.draw > 0
        separation = 0.01 if is_permuted else self.separations[key.features, key.classifier]
        generator = np.random.default_rng(derive_seed(self.seed, key.series, key.variant))
        one_hot = np.eye(len(priors))[self.y]
        scores = separation * generator.normal(separation * one_hot)
        calibration = Calibration(1.0, np.log(priors).tolist(), priors.tolist())

        def predict(rows, shift=0.0):
            y_prob = calibration.compute_probabilities(
                scores[rows] + shift * np.eye(len(priors))[1]
            )
            return Predictions(
                rows, self.y[rows], apply_decision_rule(y_prob, priors, "balanced"), y_prob
            )

        shift = self.site_shift if key.split == "north" else 0.0
        return UnitResult(
            key=key,
            predictions=predict(split.train if key.is_final else split.test, shift),
            inner_predictions=predict(split.train),
            calibration=calibration,
            inner_loss=np.exp(-separation),
            train_subject_count=len(split.train),
            params={"C": float(len(key.split))},
            versions={"numpy": "2" if key.is_final else "1"},
        )

    def add_variants(self, variants):
        """Plan every series again on each of `variants`."""
        entries = list(self.manifest.series)
        for variant in variants:
            self.manifest.series.extend(
                entry.model_copy(update={"variant": variant}) for entry in entries
            )

    def open(self, metrics=()):
        """Return the `Results`, with these metrics beside the built-in ones."""
        registry = Registry(
            metrics={metric.name: metric for metric in [*harness_metrics(), *metrics]}
        )
        return Results(self, registry)


def simulate_results(separations, metrics=(), **options):
    """Return the `Results` of a `SimulatedStore`."""
    return SimulatedStore(separations, **options).open(metrics)


def replace_columns(cohort, **columns):
    """Return `cohort` with these columns of `people` replaced."""
    return replace(cohort, people=cohort.people.assign(**columns))
