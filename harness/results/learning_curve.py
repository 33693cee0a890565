"""Scores against the number of training subjects."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.evaluation.records import SeriesKey, UnitKey, VariantKind
from harness.results.comparisons import FEATURE_SET_METRICS
from harness.results.scorer import Scorer
from harness.results.study_scores import StudyScores
from harness.results.tables import SERIES_COLUMNS, build_table
from harness.results.unit_collection import UnitCollection
from harness.storage.results_store import ResultsStore

LEARNING_CURVE_COLUMNS = {
    **SERIES_COLUMNS,
    "metric": str,
    "train_size": int,
    **dict.fromkeys(["mean", "ci_low", "ci_high"], float),
    **dict.fromkeys(["gain", "gain_ci_low", "gain_ci_high", "p"], float),
}


class _CurveCollection(UnitCollection):
    """The study's outcomes and its subsamples', with each subsample as a series of its own.

    Intervals and paired tests between sizes are then those between any two series.

    Attributes
    ----------
    subsample_series : dict
        For each of the study's series, the series of its subsamples.
    """

    def __init__(self, store: ResultsStore, collection: UnitCollection) -> None:
        super().__init__(store)
        self.subsample_series: dict[SeriesKey, dict[int, SeriesKey]] = {}
        subsamples = collection.iterate_outcomes(VariantKind.SUBSAMPLE)
        renamed = [replace(outcome, key=self._rename(outcome.key)) for outcome in subsamples]
        own = [item for item in collection.outcomes if item.key.series in self.subsample_series]
        self.outcomes = [*own, *renamed]

    def _rename(self, key: UnitKey) -> UnitKey:
        renamed = replace(key, classifier=f"{key.classifier} on {key.variant.draw} parts")
        self.subsample_series.setdefault(key.series, {})[key.variant.draw] = renamed.series
        return renamed


def build_learning_curve(
    store: ResultsStore, collection: UnitCollection, scorer: Scorer
) -> pd.DataFrame:
    """Return `Results.learning_curve`."""
    curves = _CurveCollection(store, collection)
    scores = StudyScores(store, curves, scorer)
    rows: list[list[object]] = []
    for key, subsamples in curves.subsample_series.items():
        for subsample in [*(subsamples[part] for part in sorted(subsamples)), key]:
            rows += _iterate_rows(scores, key, subsample)
    return build_table(rows, LEARNING_CURVE_COLUMNS)


def _iterate_rows(
    scores: StudyScores, key: SeriesKey, subsample: SeriesKey
) -> Iterator[list[object]]:
    units = scores.collection.held_out_units[subsample]
    if not units:
        return
    train_size = round(np.mean([unit.train_subject_count for unit in units]))
    for metric in FEATURE_SET_METRICS:
        score = scores.estimate_score(subsample, metric)
        gain_cells = [np.nan] * 4
        if subsample != key:
            gain = scores.estimate_difference(key, subsample, metric)
            gain_cells = [gain.mean, gain.ci_low, gain.ci_high, gain.p]
        yield [*key, metric, train_size, score.mean, score.ci_low, score.ci_high, *gain_cells]
