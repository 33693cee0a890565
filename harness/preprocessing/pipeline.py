"""Run the preprocessing steps in order, fitted on the labelled training rows alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from harness.plugin_api.estimator_utils import set_existing_params
from harness.plugin_api.preprocessing import FINITE_ORDER, FeatureSpec, PreprocessingStep
from harness.preprocessing.columns import Columns
from harness.preprocessing.covariates import CovariateScaler
from harness.preprocessing.encoding import EncodedRows
from harness.utils.formatting import make_unknown_name_error
from harness.utils.signatures import select_accepted_arguments

COMPOSITE_MODULES = ("sklearn.pipeline", "sklearn.compose")


def select_steps(
    steps: Mapping[str, PreprocessingStep], spec: FeatureSpec, requested_names: Iterable[str] = ()
) -> list[PreprocessingStep]:
    """Return the steps that run on a feature set, in order.

    Parameters
    ----------
    steps : dict
        Every registered step, by name.
    spec : FeatureSpec
    requested_names : list of str
        The value of `--preprocessors`.
    """
    requested_names = list(requested_names)
    for name in requested_names:
        if name not in steps:
            raise make_unknown_name_error("preprocessor", name, steps)
    enabled_steps = [
        step for name, step in steps.items() if step.default or name in requested_names
    ]
    selected_steps = [step for step in enabled_steps if step.applies(spec)]
    return sorted(selected_steps, key=lambda step: (step.order, step.name))


@dataclass(frozen=True)
class FittedStep:
    """A step, its fitted transformer, and the columns that it reads."""

    step: PreprocessingStep
    transformer: Any
    columns: Columns


class Preprocessor:
    """The steps of one feature set, fitted on one fold.

    Parameters
    ----------
    spec : FeatureSpec
    steps : list of PreprocessingStep
    seed : int
        Seeds the transformers, and with each row's seed the values that are drawn for it.

    Attributes
    ----------
    source_indices_ : ndarray of shape (n_columns,), or None
        The index in `spec.features` of each output column. None if a step mixes columns.
    modalities_ : dict
        The output columns of each modality. Selection may leave a modality none.
    feature_names_ : list of str
        The name of each output column.
    """

    def __init__(self, spec: FeatureSpec, steps: Sequence[PreprocessingStep], seed: int) -> None:
        self.spec = spec
        self.steps = steps
        self.seed = seed

    def fit(self, rows: EncodedRows, y: np.ndarray) -> Self:
        """Fit every step on `rows`, whose class indices are `y` of shape (n_samples,)."""
        self.fit_transform(rows, y)
        return self

    def fit_transform(self, rows: EncodedRows, y: np.ndarray) -> np.ndarray:
        """Fit, and return what `transform(rows)` would, without a second pass over `rows`."""
        self._confound_scaler = CovariateScaler(rows.confounds)
        self._demographic_scaler = CovariateScaler(rows.demographics)
        self._fitted_steps: list[FittedStep] = []
        X = rows.X.copy(order="F")
        columns = Columns.from_spec(self.spec)
        for step in self._ordered_steps:
            transformer = step.build_transformer(columns.spec)
            set_existing_params(transformer, random_state=self.seed, n_jobs=1)
            inputs = self._compute_inputs(rows, step.inputs, columns)
            transformer.fit(X, y, **select_accepted_arguments(transformer.fit, inputs))
            self._fitted_steps.append(FittedStep(step, transformer, columns))
            X = _call_transform(step, transformer, X, inputs)
            columns = columns.apply_transformer(transformer, X.shape[1], step.name)

        self._output_columns = columns
        self.source_indices_ = columns.source_indices
        self.feature_names_ = columns.spec.features
        self.modalities_ = self._group_by_modality(columns)
        return self._validate_output(X)

    def transform(self, rows: EncodedRows) -> np.ndarray:
        """Return a finite matrix of shape (n_samples, n_columns)."""
        if len(rows.X) == 0:
            return np.empty((0, len(self.feature_names_)))
        X = rows.X.copy(order="F")
        for fitted in self._fitted_steps:
            inputs = self._compute_inputs(rows, fitted.step.inputs, fitted.columns)
            X = _call_transform(fitted.step, fitted.transformer, X, inputs)
        return self._validate_output(X)

    def get_inputs(self, rows: EncodedRows, names: Sequence[str]) -> dict[str, Any]:
        """Return the keyword arguments that `names`, a `Classifier.inputs`, asks for."""
        return self._compute_inputs(rows, names, self._output_columns)

    def get_fitted_steps(self) -> dict[str, FittedStep]:
        """Return the fitted steps by name, in order."""
        return {fitted.step.name: fitted for fitted in self._fitted_steps}

    @cached_property
    def _ordered_steps(self) -> list[PreprocessingStep]:
        return sorted(self.steps, key=self._get_effective_order)

    def _get_effective_order(self, step: PreprocessingStep) -> float:
        if step.order < FINITE_ORDER and _rejects_missing(step.build_transformer(self.spec)):
            return FINITE_ORDER
        return step.order

    def _compute_inputs(
        self, rows: EncodedRows, names: Sequence[str], columns: Columns
    ) -> dict[str, Any]:
        compute_by_name = {
            "missing": lambda: _mask_missing(rows, columns),
            "feature_names": lambda: columns.spec.features,
            "site": rows.site.copy,
            "covariates": lambda: self._build_covariate_table(rows),
            "confounds": lambda: self._confound_scaler.transform(rows.confounds),
            "batches": rows.batches.copy,
            "row_seeds": lambda: rows.row_seeds ^ np.uint64(self.seed),
            "source_indices": lambda: columns.source_indices,
        }
        return {name: compute_by_name[name]() for name in names}

    def _build_covariate_table(self, rows: EncodedRows) -> pd.DataFrame:
        demographics = self._demographic_scaler.build_table(rows.demographics)
        confounds = self._confound_scaler.build_table(rows.confounds)
        table = pd.concat([demographics, confounds], axis=1)
        return table.loc[:, ~table.columns.duplicated()]

    def _group_by_modality(self, columns: Columns) -> dict[str, np.ndarray]:
        indices_by_modality: dict[str, list[int]] = {}
        if columns.source_indices is not None:
            indices_by_modality = {name: [] for name in self.spec.modality_by_feature.values()}
        for index, modality in enumerate(columns.spec.modality_by_feature.values()):
            indices_by_modality.setdefault(modality, []).append(index)
        return {name: np.array(indices, dtype=int) for name, indices in indices_by_modality.items()}

    def _validate_output(self, X: np.ndarray) -> np.ndarray:
        if not np.isfinite(X).all():
            step_names = ", ".join(step.name for step in self._ordered_steps)
            raise ValueError(f"The preprocessing steps ({step_names}) left non-finite values.")
        return np.ascontiguousarray(X)


def _call_transform(
    step: PreprocessingStep, transformer: Any, X: np.ndarray, inputs: Mapping[str, Any]
) -> np.ndarray:
    output = transformer.transform(X, **select_accepted_arguments(transformer.transform, inputs))
    if hasattr(output, "toarray"):
        output = output.toarray()
    output = np.asarray(output, dtype=float)
    if output.ndim != 2 or len(output) != len(X) or output.shape[1] == 0:
        raise ValueError(
            f"The preprocessing step {step.name!r} must return {len(X)} rows and at least one "
            f"column, got shape {output.shape}."
        )
    return output


def _rejects_missing(transformer: Any) -> bool:
    """Return whether `transformer` is one of scikit-learn's, and declares that it rejects NaN."""
    # Subclasses and composites inherit that declaration even when they accept NaN.
    module = type(transformer).__module__
    if not module.startswith("sklearn.") or module.startswith(COMPOSITE_MODULES):
        return False
    return not transformer.__sklearn_tags__().input_tags.allow_nan


def _mask_missing(rows: EncodedRows, columns: Columns) -> np.ndarray:
    if columns.source_indices is None:
        return np.zeros((len(rows.X), len(columns.spec.modality_by_feature)), dtype=bool)
    return np.isnan(rows.X)[:, columns.source_indices]
