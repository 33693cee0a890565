"""A preprocessing plugin, and the description of the feature set that it is built for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from harness.plugin_api.classifier import CLASSIFIER_INPUTS
from harness.utils.signatures import needs_argument

STEP_INPUTS = (*CLASSIFIER_INPUTS, "confounds", "batches", "row_seeds", "source_indices")
FINITE_ORDER = 60


class FeatureSetKind(StrEnum):
    """What a feature set is for. Every kind but `BIOMARKERS` and `PANEL` is a control."""

    BIOMARKERS = "biomarkers"
    PANEL = "panel"
    DEMOGRAPHICS = "demographics"
    MISSINGNESS = "missingness"
    SITE = "site"

    @property
    def is_control(self) -> bool:
        """Whether the set shows what can be predicted without the biomarkers."""
        return self not in (FeatureSetKind.BIOMARKERS, FeatureSetKind.PANEL)


CONTROL_NAMES = tuple(kind.value for kind in FeatureSetKind if kind.is_control)


@dataclass(frozen=True)
class FeatureSpec:
    """The columns of a feature set, and the settings that say how to prepare them.

    The spec that `PreprocessingStep.build` gets lists the columns that reach that step.

    Attributes
    ----------
    kind : FeatureSetKind
    modality_by_feature : dict
        The modality of each feature, in the order of the columns.
    levels : dict
        The levels of each categorical feature. The matrix holds the index of the level.
    divisors : dict
        For each feature of `--divide`, the column that it is divided by.
    logged, informative_missing, confounds : list of str
        The columns that `--log`, `--informative-missing` and `--confounds` name.
    harmonized : list of str
        The site and batch columns whose effects `--harmonize` removes.
    scaling, max_missing, select, select_spares
        The settings of the same names.
    spared_modalities : list of str
        The modalities that `select_spares` exempts from selection.
    unadjustable : list of str
        The features that are dropped because confounds or sites cannot be removed from them.
    panel_size : int, optional
        The number of features that a panel selects.
    """

    kind: FeatureSetKind
    modality_by_feature: Mapping[str, str]
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    divisors: Mapping[str, str] = field(default_factory=dict)
    logged: Sequence[str] = ()
    informative_missing: Sequence[str] = ()
    confounds: Sequence[str] = ()
    harmonized: Sequence[str] = ()
    scaling: str = "rank"
    max_missing: float = 1.0
    select: float | None = None
    select_spares: int = 0
    spared_modalities: Sequence[str] = ()
    unadjustable: Sequence[str] = ()
    panel_size: int | None = None

    @property
    def features(self) -> list[str]:
        """The names of the features, in the order of the columns."""
        return list(self.modality_by_feature)

    @property
    def is_adjusted(self) -> bool:
        """Whether confounds, sites or batches are removed from the features."""
        return bool(self.confounds or self.harmonized)


def _is_not_control(spec: FeatureSpec) -> bool:
    return not spec.kind.is_control


@dataclass(frozen=True)
class PreprocessingStep:
    """A transformer that is fitted on the labelled training rows of each outer and inner fold.

    Attributes
    ----------
    name : str
    build : callable
        `build()` or `build(spec)` returns a new scikit-learn transformer. A selector has
        `get_support`. Any other transformer that changes the columns either sets
        `source_indices_`, the input column of each output column, or gets no SHAP values.
    order : float
        Steps run in increasing order. From 60 on the matrix is finite, and from 70 on it is
        scaled. One of scikit-learn's own transformers that rejects missing values runs no earlier
        than 60. `harness list` shows the order of every step.
    description : str or callable
        A clause for the methods text, such as "the ten best features were kept", or a function
        from the `FeatureSpec` to one.
    applies : callable
        `applies(spec)` says whether the step runs on a feature set. By default it runs on every
        set but the controls.
    inputs : tuple of str
        Keyword arguments for `fit` and `transform`, where they accept them: those of
        `Classifier.inputs`; `confounds`, a scaled matrix; `batches`, an integer matrix with a
        column for each harmonised factor, -1 where unknown; `row_seeds`, a 64-bit seed per row;
        and `source_indices`, the original feature of each column, or None once they are mixed.
    default : bool
        It runs without being named in `--preprocessors`.
    """

    name: str
    build: Callable[..., Any]
    order: float = 100
    description: str | Callable[[FeatureSpec], str] = ""
    applies: Callable[[FeatureSpec], bool] = _is_not_control
    inputs: Sequence[str] = ()
    default: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.inputs, str):
            object.__setattr__(self, "inputs", (self.inputs,))
        for name in self.inputs:
            if name not in STEP_INPUTS:
                raise ValueError(
                    f"inputs of step {self.name!r} must be among {STEP_INPUTS}, got {name!r}."
                )

    def build_transformer(self, spec: FeatureSpec) -> Any:
        """Return a new transformer for the feature set that `spec` describes."""
        if needs_argument(self.build, 0, "spec"):
            return self.build(spec)
        return self.build()

    def get_description(self, spec: FeatureSpec) -> str:
        """Return the step's clause in the methods text of the feature set `spec`."""
        if callable(self.description):
            return self.description(spec)
        return self.description or f"the step {self.name!r} was applied"
