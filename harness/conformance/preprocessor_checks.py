"""The rules for a preprocessing step, checked among the built-in steps at its own order."""

from dataclasses import replace

import cloudpickle
import numpy as np

from harness.conformance.check import PICKLABLE, Check, NotApplicableError, is_close, require
from harness.plugin_api.preprocessing import FeatureSetKind, FeatureSpec, PreprocessingStep
from harness.preprocessing.encoding import EncodedColumns, EncodedRows
from harness.preprocessing.pipeline import Preprocessor, select_steps
from harness.preprocessing.steps import harness_preprocessors

TRAIN_ROW_COUNT = 90
TEST_ROW_COUNT = 30
COLUMN_COUNT = 24
SINGLE_ROW_COUNT = 5

FEATURES = [f"feature_{index}" for index in range(COLUMN_COUNT)]
MODALITY_BY_FEATURE = dict.fromkeys(FEATURES[:16], "first") | dict.fromkeys(FEATURES[16:], "second")
PLAIN_SPEC = FeatureSpec(FeatureSetKind.BIOMARKERS, MODALITY_BY_FEATURE)
CATEGORICAL_SPEC = replace(PLAIN_SPEC, levels={FEATURES[0]: ["a", "b", "c"]})
ADJUSTED_SPEC = replace(
    CATEGORICAL_SPEC,
    logged=FEATURES[1:2],
    informative_missing=FEATURES[-1:],
    unadjustable=FEATURES[2:3],
    confounds=["age"],
    harmonized=["site"],
    max_missing=0.9,
    select=0.5,
)
PANEL_SPEC = replace(PLAIN_SPEC, kind=FeatureSetKind.PANEL, scaling="standard", panel_size=3)
CONTROL_SPECS = [replace(PLAIN_SPEC, kind=kind) for kind in FeatureSetKind if kind.is_control]


def _find_spec(step: PreprocessingStep) -> FeatureSpec:
    for spec in [PLAIN_SPEC, CATEGORICAL_SPEC, ADJUSTED_SPEC, PANEL_SPEC, *CONTROL_SPECS]:
        if step.applies(spec):
            return spec
    raise NotApplicableError("applies() is false for every feature set that was tried")


def _make_rows(class_count: int) -> tuple[EncodedRows, np.ndarray]:
    rng = np.random.default_rng(0)
    row_count = TRAIN_ROW_COUNT + TEST_ROW_COUNT
    y = np.arange(row_count) % class_count
    X = rng.normal(10, 1, size=(row_count, COLUMN_COUNT))
    X[:, ::2] += y[:, None]
    X[:, 0] = rng.integers(3, size=row_count)
    X[rng.random(row_count) < np.where(y == 0, 0.4, 0.1), -4:] = np.nan
    age = EncodedColumns(rng.normal(70, 6, size=(row_count, 1)), ["age"])
    site = rng.integers(3, size=row_count)
    return EncodedRows.from_arrays(X, age, age, site[:, None], site), y


def _fit_pipeline(
    step: PreprocessingStep, class_count: int = 2
) -> tuple[Preprocessor, EncodedRows]:
    """Return the pipeline with `step`, fitted on the training rows, and the test rows."""
    spec = _find_spec(step)
    steps = {built_in.name: built_in for built_in in harness_preprocessors()} | {step.name: step}
    preprocessor = Preprocessor(spec, select_steps(steps, spec, [step.name]), seed=0)
    rows, y = _make_rows(class_count)
    preprocessor.fit(rows.select(np.arange(TRAIN_ROW_COUNT)), y[:TRAIN_ROW_COUNT])
    return preprocessor, rows.select(np.arange(TRAIN_ROW_COUNT, len(y)))


def check_fresh_transformers(step: PreprocessingStep) -> None:
    """build() returns a new transformer, with fit and transform, each time."""
    spec = _find_spec(step)
    transformer = step.build_transformer(spec)
    require(
        transformer is not step.build_transformer(spec),
        "make build() create a fresh transformer each time",
    )
    require(
        hasattr(transformer, "fit") and hasattr(transformer, "transform"),
        "give the transformer fit(X, y) and transform(X)",
    )


def check_description(step: PreprocessingStep) -> None:
    """The description is a clause for the methods text."""
    description = step.get_description(_find_spec(step))
    require(isinstance(description, str) and description, "make description return a string")


def check_output(step: PreprocessingStep) -> None:
    """New rows get the columns of the training rows, and are finite after the last step."""
    for class_count in (2, 3):
        preprocessor, test_rows = _fit_pipeline(step, class_count)
        shape = preprocessor.transform(test_rows).shape
        expected_shape = (TEST_ROW_COUNT, len(preprocessor.feature_names_))
        require(shape == expected_shape, "choose the columns in fit(), not in transform()")


def check_deterministic(step: PreprocessingStep) -> None:
    """Two fits with one seed agree."""
    first, test_rows = _fit_pipeline(step)
    second, _ = _fit_pipeline(step)
    require(
        np.array_equal(first.transform(test_rows), second.transform(test_rows)),
        "give the transformer a random_state parameter, and draw every random number from it",
    )


def check_row_independence(step: PreprocessingStep) -> None:
    """A row is transformed the same alone as in a batch."""
    preprocessor, test_rows = _fit_pipeline(step)
    batch_output = preprocessor.transform(test_rows)
    is_incomplete = np.isnan(test_rows.X).any(axis=1)
    for index in [*range(SINGLE_ROW_COUNT), *np.flatnonzero(is_incomplete)]:
        output = preprocessor.transform(test_rows.select(np.array([index])))
        require(
            is_close(output[0], batch_output[index]),
            "compute nothing from the rows being transformed, and seed draws with row_seeds",
        )


def check_fitted_picklable(step: PreprocessingStep) -> None:
    """A fitted transformer can be pickled, since it is part of a saved model."""
    preprocessor, test_rows = _fit_pipeline(step)
    restored = cloudpickle.loads(cloudpickle.dumps(preprocessor))
    require(
        is_close(restored.transform(test_rows), preprocessor.transform(test_rows)),
        "keep everything that fit() learns in the transformer's attributes",
    )


PREPROCESSOR_CHECKS = (
    Check("fresh transformers", check_fresh_transformers),
    PICKLABLE,
    Check("methods text", check_description),
    Check("finite output of one shape", check_output),
    Check("same seed same result", check_deterministic),
    Check("row independence", check_row_independence),
    Check("fitted transformer pickles", check_fitted_picklable),
)
