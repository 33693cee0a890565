"""Which features `--select` and the panels kept, and how consistently."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from harness.evaluation.records import UnitResult
from harness.model_selection.splits import FINAL_SPLIT
from harness.results.tables import build_table

if TYPE_CHECKING:
    from harness.results.results import Results

SELECTION_COLUMNS = {
    **dict.fromkeys(["task", "features", "feature"], str),
    "selection_frequency": float,
    "in_final": bool,
}


class FeatureSelection(NamedTuple):
    """The share of the outer splits that kept a feature, and whether the final model did."""

    feature: str
    frequency: float
    in_final: bool


def build_selection_table(results: "Results") -> pd.DataFrame:
    """Return `Results.selected_features`."""
    rows = []
    for task, features in dict.fromkeys((key.task, key.features) for key in results.units):
        if not results.is_panel(features):
            rows += [[task, features, *item] for item in count_selections(results, task, features)]
    return build_table(rows, SELECTION_COLUMNS)


def count_selections(results: "Results", task: str, features: str) -> list[FeatureSelection]:
    """Return the features that were ever kept, the most often kept first."""
    # The classifiers of a split share its preprocessing, so any of them serves.
    indices_by_split = {
        unit.key.split: unit.selected_features.tolist()
        for unit in _iterate_units(results, task, features)
        if unit.selected_features is not None
    }
    final_indices = set(indices_by_split.pop(FINAL_SPLIT, []))
    counts = Counter(index for indices in indices_by_split.values() for index in indices)
    split_count = max(len(indices_by_split), 1)
    kept_indices = sorted({*counts, *final_indices})
    names = results.feature_specs[features].features if kept_indices else []
    selections = [
        FeatureSelection(names[index], counts[index] / split_count, index in final_indices)
        for index in kept_indices
    ]
    return sorted(selections, key=lambda item: (-item.frequency, not item.in_final))


def _iterate_units(results: "Results", task: str, features: str) -> Iterator[UnitResult]:
    for key, units in results.units.items():
        if (key.task, key.features) == (task, features):
            yield from units
            if key in results.final_units:
                yield results.final_units[key]
