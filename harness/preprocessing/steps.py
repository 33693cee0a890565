"""The built-in preprocessing steps. Transformers are imported on use, to keep discovery light."""

from typing import Any

from harness.plugin_api.hookspecs import hookimpl
from harness.plugin_api.preprocessing import FeatureSetKind, FeatureSpec, PreprocessingStep
from harness.utils.formatting import format_item_list


def _build_dropper(spec: FeatureSpec) -> Any:
    from harness.preprocessing.columns import mask_features
    from harness.preprocessing.selection import ColumnDropper

    return ColumnDropper(mask_features(spec, spec.unadjustable))


def _build_log_transformer(spec: FeatureSpec) -> Any:
    from harness.preprocessing.columns import mask_features
    from harness.preprocessing.scaling import LogTransformer

    return LogTransformer(mask_features(spec, spec.logged))


def _build_one_hot_encoder(spec: FeatureSpec) -> Any:
    from harness.preprocessing.one_hot import OneHotEncoder

    return OneHotEncoder(spec.features, spec.levels)


def _build_nested_encoder(spec: FeatureSpec) -> Any:
    from harness.preprocessing.one_hot import OneHotEncoder

    return OneHotEncoder(spec.features, spec.levels, nested=True)


def _build_skew_corrector() -> Any:
    from harness.preprocessing.skew_correction import SkewCorrector

    return SkewCorrector()


def _build_dequantizer() -> Any:
    from harness.preprocessing.dequantization import Dequantizer

    return Dequantizer()


def _build_harmonizer() -> Any:
    from harness.preprocessing.combat import Harmonizer

    return Harmonizer()


def _build_confound_regressor() -> Any:
    from harness.preprocessing.confounds import ConfoundRegressor

    return ConfoundRegressor()


def _build_sparse_filter(spec: FeatureSpec) -> Any:
    from harness.preprocessing.selection import SparseColumnFilter

    return SparseColumnFilter(spec.max_missing)


def _build_rank_scaler(spec: FeatureSpec) -> Any:
    from harness.preprocessing.columns import mask_features
    from harness.preprocessing.scaling import RankScaler

    return RankScaler(mask_features(spec, spec.levels))


def _build_missing_indicator(spec: FeatureSpec) -> Any:
    from harness.preprocessing.columns import mask_features
    from harness.preprocessing.imputation import MissingIndicator

    return MissingIndicator(mask_features(spec, spec.informative_missing))


def _build_random_imputer(spec: FeatureSpec) -> Any:
    import numpy as np

    from harness.preprocessing.columns import mask_features
    from harness.preprocessing.random_imputation import RandomImputer

    modalities = np.array(list(spec.modality_by_feature.values()))
    return RandomImputer(mask_features(spec, spec.informative_missing), modalities)


def _build_median_imputer() -> Any:
    from harness.preprocessing.imputation import MedianImputer

    return MedianImputer()


def _build_constant_filter(spec: FeatureSpec) -> Any:
    from harness.preprocessing.selection import ConstantColumnFilter

    return ConstantColumnFilter(keep_one=spec.kind.is_control)


def _build_standard_scaler() -> Any:
    from harness.preprocessing.scaling import StandardScaler

    return StandardScaler()


def _build_selector(spec: FeatureSpec) -> Any:
    import numpy as np

    from harness.preprocessing.selection import FTestSelector

    modalities = spec.modality_by_feature.values()
    is_spared = np.array([modality in spec.spared_modalities for modality in modalities])
    return FTestSelector(spec.select or 1.0, is_spared)


def _build_skew_log_transformer(spec: FeatureSpec) -> Any:
    from harness.preprocessing.columns import mask_features
    from harness.preprocessing.panel import SkewLogTransformer

    return SkewLogTransformer(mask_features(spec, spec.logged), mask_features(spec, spec.levels))


def _build_mean_imputer() -> Any:
    from harness.preprocessing.panel import MeanImputer

    return MeanImputer()


def _build_panel_selector(spec: FeatureSpec) -> Any:
    from harness.preprocessing.panel import ForwardSelector

    return ForwardSelector(spec.panel_size or 1)


def _is_panel(spec: FeatureSpec) -> bool:
    return spec.kind is FeatureSetKind.PANEL


def _describe_unadjustable(spec: FeatureSpec) -> str:
    return f"{format_item_list(spec.unadjustable)} had too few values to adjust, and were dropped"


def _describe_harmonization(spec: FeatureSpec) -> str:
    from harness.preprocessing.combat import MIN_NEW_BATCH_ROWS

    return (
        f"the effects of {' and '.join(spec.harmonized)} were removed with ComBat, without labels "
        "(a held-out or new site or batch was harmonised from its own rows, or left as it was if "
        f"it had fewer than {MIN_NEW_BATCH_ROWS})"
    )


def _describe_selection(spec: FeatureSpec) -> str:
    description = f"features with p < {spec.select or 1.0:g} in an F test were kept"
    if spec.select_spares:
        return f"{description}, as were modalities of up to {spec.select_spares} features"
    return description


DROP_SPARSE = PreprocessingStep(
    "drop-sparse",
    _build_sparse_filter,
    order=5,
    description=lambda spec: f"features over {100 * spec.max_missing:g}% missing were dropped",
    applies=lambda spec: spec.max_missing < 1,
)
DROP_UNADJUSTABLE = PreprocessingStep(
    "drop-unadjustable",
    _build_dropper,
    order=8,
    description=_describe_unadjustable,
    applies=lambda spec: bool(spec.unadjustable),
)
LOG = PreprocessingStep(
    "log",
    _build_log_transformer,
    order=10,
    description=lambda spec: f"logarithms were taken of {format_item_list(spec.logged)}",
    applies=lambda spec: bool(spec.logged) and not _is_panel(spec),
)
LOG_SKEWED = PreprocessingStep(
    "log-skewed",
    _build_skew_log_transformer,
    order=10,
    description=lambda spec: (
        f"logarithms were taken of {format_item_list([*spec.logged, 'right-skewed features'])}"
    ),
    applies=_is_panel,
)
MARK_MISSING = PreprocessingStep(
    "mark-missing",
    _build_missing_indicator,
    order=12,
    description=lambda spec: (
        f"indicators of missing values in {format_item_list(spec.informative_missing)} were added"
    ),
    applies=lambda spec: bool(spec.informative_missing),
)
ENCODE_NESTED = PreprocessingStep(
    "encode-nested",
    _build_nested_encoder,
    order=15,
    description="categorical features were encoded as nested binary contrasts",
    applies=lambda spec: bool(spec.levels) and spec.is_adjusted,
)
# ComBat would shift a constant column towards each site's mean effect.
DROP_CONSTANT_FIRST = PreprocessingStep(
    "drop-constant-first",
    _build_constant_filter,
    order=16,
    description="constant features were dropped before adjustment",
    applies=lambda spec: spec.is_adjusted,
)
CORRECT_SKEW = PreprocessingStep(
    "correct-skew",
    _build_skew_corrector,
    order=18,
    description="skewed features were mapped to normal scores before adjustment",
    applies=lambda spec: spec.is_adjusted and spec.scaling == "rank",
    inputs=("confounds", "batches"),
)
DEQUANTIZE = PreprocessingStep(
    "dequantize",
    _build_dequantizer,
    order=20,
    description=(
        "in any rounded, censored or discrete feature, values were replaced by draws from an "
        "interval-censored regression on the variables adjusted for"
    ),
    applies=lambda spec: spec.is_adjusted,
    inputs=("confounds", "batches", "row_seeds"),
)
HARMONIZE = PreprocessingStep(
    "harmonize",
    _build_harmonizer,
    order=25,
    description=_describe_harmonization,
    applies=lambda spec: bool(spec.harmonized),
    inputs=("batches",),
)
CONFOUNDS = PreprocessingStep(
    "confounds",
    _build_confound_regressor,
    order=30,
    description=lambda spec: f"the linear effect of {', '.join(spec.confounds)} was regressed out",
    applies=lambda spec: bool(spec.confounds),
    inputs=("confounds",),
)
DROP_CONSTANT = PreprocessingStep(
    "drop-constant",
    _build_constant_filter,
    order=35,
    description="constant features were dropped",
    applies=lambda spec: True,
)
RANK_SCALE = PreprocessingStep(
    "rank-scale",
    _build_rank_scaler,
    order=40,
    description="numeric features were mapped through their training ranks to normal scores",
    applies=lambda spec: spec.scaling == "rank",
)
IMPUTE_RANDOM = PreprocessingStep(
    "impute-random",
    _build_random_imputer,
    order=50,
    description=(
        "any missing values whose absence was associated with the label were drawn from the "
        "training distribution, conditional on the most correlated features"
    ),
    applies=lambda spec: spec.kind is FeatureSetKind.BIOMARKERS,
    inputs=("row_seeds",),
)
ONE_HOT = PreprocessingStep(
    "one-hot",
    _build_one_hot_encoder,
    order=55,
    description="categorical features were one-hot encoded",
    applies=lambda spec: bool(spec.levels) and not spec.is_adjusted,
)
IMPUTE_MEDIAN = PreprocessingStep(
    "impute-median",
    _build_median_imputer,
    order=58,
    description="values still missing were replaced by training medians",
    applies=lambda spec: not _is_panel(spec),
)
IMPUTE_MEAN = PreprocessingStep(
    "impute-mean",
    _build_mean_imputer,
    order=58,
    description="missing values were replaced by training means",
    applies=_is_panel,
)
SELECT_PANEL = PreprocessingStep(
    "select-panel",
    _build_panel_selector,
    order=62,
    description="markers were added one at a time by class-balanced least squares",
    applies=_is_panel,
    inputs=("source_indices",),
)
STANDARDIZE = PreprocessingStep(
    "standardize",
    _build_standard_scaler,
    order=65,
    description="features were standardised",
    applies=lambda spec: True,
)
SELECT = PreprocessingStep(
    "select",
    _build_selector,
    order=80,
    description=_describe_selection,
    applies=lambda spec: spec.select is not None,
)


@hookimpl
def harness_preprocessors() -> list[PreprocessingStep]:
    """Return the built-in steps."""
    return [
        DROP_SPARSE,
        DROP_UNADJUSTABLE,
        LOG,
        LOG_SKEWED,
        MARK_MISSING,
        ENCODE_NESTED,
        DROP_CONSTANT_FIRST,
        CORRECT_SKEW,
        DEQUANTIZE,
        HARMONIZE,
        CONFOUNDS,
        DROP_CONSTANT,
        RANK_SCALE,
        IMPUTE_RANDOM,
        ONE_HOT,
        IMPUTE_MEDIAN,
        IMPUTE_MEAN,
        SELECT_PANEL,
        STANDARDIZE,
        SELECT,
    ]
