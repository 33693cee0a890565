"""Track the names, modalities and source features of the columns from step to step."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from harness.plugin_api.preprocessing import FeatureSpec


def mask_features(spec: FeatureSpec, names: Collection[str]) -> np.ndarray:
    """Return a boolean array of shape (n_features,) that is true for the features in `names`."""
    if not names:
        return np.zeros(len(spec.modality_by_feature), dtype=bool)
    name_set = set(names)
    return np.array([name in name_set for name in spec.modality_by_feature], dtype=bool)


@dataclass(frozen=True)
class Columns:
    """The columns of the matrix between two steps.

    Attributes
    ----------
    spec : FeatureSpec
        Its features are these columns.
    source_indices : ndarray of shape (n_columns,), or None
        The index of each column among the original features. None once a step has mixed them.
    """

    spec: FeatureSpec
    source_indices: np.ndarray | None

    @classmethod
    def from_spec(cls, spec: FeatureSpec) -> Self:
        """Return the columns before the first step."""
        return cls(spec, np.arange(len(spec.modality_by_feature)))

    def apply_transformer(self, transformer: Any, output_count: int, step_name: str) -> Self:
        """Return the `output_count` columns that the fitted `transformer` makes from these."""
        input_names = self.spec.features
        input_indices = _find_input_indices(transformer, input_names, output_count)
        if input_indices is None:
            return self._mix_columns(output_count, step_name)
        if len(input_indices) != output_count:
            raise ValueError(
                f"The preprocessing step {step_name!r} returned {output_count} columns, but its "
                f"source_indices_ or get_support() names {len(input_indices)}."
            )

        suffixes = getattr(transformer, "name_suffixes_", {})
        if not suffixes and np.array_equal(input_indices, np.arange(len(input_names))):
            return self
        source_names = [input_names[index] for index in input_indices.tolist()]
        names = [name + suffixes.get(index, "") for index, name in enumerate(source_names)]
        modalities = [self.spec.modality_by_feature[name] for name in source_names]
        spec = replace(self.spec, modality_by_feature=dict(zip(_make_unique(names), modalities)))
        if self.source_indices is None:
            return type(self)(spec, None)
        return type(self)(spec, self.source_indices[input_indices])

    def _mix_columns(self, output_count: int, step_name: str) -> Self:
        modalities = set(self.spec.modality_by_feature.values())
        modality = modalities.pop() if len(modalities) == 1 else step_name
        modality_by_feature = {f"{step_name}_{index}": modality for index in range(output_count)}
        return type(self)(replace(self.spec, modality_by_feature=modality_by_feature), None)


def _find_input_indices(
    transformer: Any, input_names: Sequence[str], output_count: int
) -> np.ndarray | None:
    """Return the input column of each output column, or None if `transformer` mixes columns."""
    if hasattr(transformer, "source_indices_"):
        indices = transformer.source_indices_
        return None if indices is None else np.asarray(indices, dtype=int)
    if hasattr(transformer, "get_support"):
        return np.flatnonzero(transformer.get_support())
    try:
        output_names = transformer.get_feature_names_out(input_names)
    except AttributeError:
        return np.arange(output_count) if output_count == len(input_names) else None
    index_by_name = {name: index for index, name in enumerate(input_names)}
    if all(name in index_by_name for name in output_names):
        return np.array([index_by_name[name] for name in output_names], dtype=int)
    return None


def _make_unique(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    counts = Counter(names)
    return [f"{name} ({index})" if counts[name] > 1 else name for index, name in enumerate(names)]
