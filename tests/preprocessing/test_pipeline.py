import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.random_projection import GaussianRandomProjection

from harness import FeatureSetKind, InputError, PreprocessingStep
from harness.preprocessing.encoding import EncodedColumns, EncodedRows
from harness.preprocessing.pipeline import select_steps
from tests.preprocessing.synthetic_rows import make_preprocessor, make_rows, make_spec

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

rng = np.random.default_rng(0)
y = np.arange(60) % 2
X = rng.normal(10, 1, size=(60, 5)) + np.outer(y, [0, 0, 3, 0, 3])
X[:, 0] = np.arange(60) // 2 % 3
X[:4, 2] = np.nan
ROWS = make_rows(X)
SPEC = make_spec(
    5,
    modality_by_feature={"x0": "genes", "x1": "MRI", "x2": "MRI", "x3": "CSF", "x4": "CSF"},
    levels={"x0": ["a", "b", "c"]},
    logged=["x4"],
)
STEPS = {
    "late": PreprocessingStep("late", dict, order=90),
    "early": PreprocessingStep("early", dict, order=1),
    "optional": PreprocessingStep("optional", dict, order=50, default=False),
}


class KeepColumns:
    def __init__(self, source_indices):
        self.source_indices_ = source_indices

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X[:, self.source_indices_]


class RecordInputs:
    def fit(self, X, y, missing, feature_names):
        self.seen = (np.isnan(X), missing, feature_names)
        return self

    def transform(self, X):
        return X


def fit_with_step(build, **fields):
    return make_preprocessor(SPEC, PreprocessingStep("mine", build, **fields)).fit(ROWS, y)


def list_modalities(preprocessor):
    return {name: indices.tolist() for name, indices in preprocessor.modalities_.items()}


@pytest.mark.parametrize(
    ("requested_names", "expected"),
    [([], ["early", "late"]), (["optional"], ["early", "optional", "late"])],
)
def test_select_steps_orders_default_and_requested_steps(requested_names, expected):
    assert [step.name for step in select_steps(STEPS, SPEC, requested_names)] == expected


def test_select_steps_skips_plugins_for_control():
    assert select_steps(STEPS, make_spec(1, kind=FeatureSetKind.SITE), ["optional"]) == []


def test_select_steps_rejects_unknown_name():
    with pytest.raises(InputError, match=r"no preprocessor 'optinal'\. Did you mean 'optional'"):
        select_steps(STEPS, SPEC, ["optinal"])


def test_preprocessor_traces_one_hot_columns():
    preprocessor = make_preprocessor(SPEC).fit(ROWS, y)
    assert preprocessor.feature_names_[:4] == ["x0=a", "x0=b", "x0=c", "x1"]
    assert preprocessor.source_indices_.tolist() == [0, 0, 0, 1, 2, 3, 4]
    assert list_modalities(preprocessor) == {"genes": [0, 1, 2], "MRI": [3, 4], "CSF": [5, 6]}


@pytest.mark.parametrize("order", [0, 45, 60, 100])
def test_preprocessor_traces_selector_at_any_order(order):
    preprocessor = fit_with_step(lambda: SelectKBest(k=2), order=order)
    assert preprocessor.source_indices_.tolist() == [2, 4]
    assert list_modalities(preprocessor) == {"genes": [], "MRI": [0], "CSF": [1]}


@pytest.mark.parametrize("order", [0, 45, 100])
@pytest.mark.parametrize(("component_count", "column_count"), [(2, 2), (None, 7)])
def test_preprocessor_has_no_sources_after_pca(order, component_count, column_count):
    preprocessor = fit_with_step(lambda: PCA(component_count, svd_solver="full"), order=order)
    assert preprocessor.source_indices_ is None
    assert list_modalities(preprocessor) == {"mine": list(range(column_count))}


def test_preprocessor_gives_later_steps_the_columns_that_remain():
    preprocessor = fit_with_step(lambda: KeepColumns([4, 0]), order=0)
    expected = make_preprocessor(SPEC).fit(ROWS, y).transform(ROWS)[:, [6, 0, 1, 2]]
    np.testing.assert_array_equal(preprocessor.transform(ROWS), expected)


def test_preprocessor_traces_repeated_column():
    preprocessor = fit_with_step(lambda: KeepColumns([3, 3]))
    assert preprocessor.source_indices_.tolist() == [1, 1]


def test_preprocessor_keeps_sources_of_elementwise_transformer():
    preprocessor = fit_with_step(lambda: FunctionTransformer(np.tanh))
    assert preprocessor.source_indices_.tolist() == [0, 0, 0, 1, 2, 3, 4]


def test_preprocessor_runs_imputer_pipeline_at_its_own_order():
    imputer = SimpleImputer(strategy="constant", fill_value=99)
    preprocessor = fit_with_step(lambda: make_pipeline(imputer), order=45)
    assert (preprocessor.transform(ROWS)[:4, 4] > 3).all()


def test_preprocessor_seeds_transformers():
    preprocessors = [fit_with_step(lambda: GaussianRandomProjection(2)) for _ in range(2)]
    np.testing.assert_array_equal(*[fitted.transform(ROWS) for fitted in preprocessors])


def test_preprocessor_passes_inputs_of_current_columns():
    recorder = RecordInputs()
    fit_with_step(lambda: recorder, order=56, inputs=("missing", "feature_names"))
    is_nan, missing, feature_names = recorder.seen
    np.testing.assert_array_equal(missing, is_nan)
    assert feature_names == ["x0=a", "x0=b", "x0=c", "x1", "x2", "x3", "x4"]


def test_preprocessor_protects_rows_from_in_place_transformer():
    rows = make_rows(X.copy())
    step = PreprocessingStep("mine", lambda: FunctionTransformer(lambda X: np.abs(X, out=X)), 0)
    rows.X[:, 1] *= -1
    make_preprocessor(SPEC, step).fit(rows, y).transform(rows)
    assert (rows.X[:, 1] < 0).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda X: X[1:], "'mine' must return 60 rows"), (lambda X: X + np.inf, "mine.*non-finite")],
)
def test_preprocessor_names_step_with_invalid_output(function, message):
    with pytest.raises(ValueError, match=message):
        fit_with_step(lambda: FunctionTransformer(function))


def test_transform_accepts_no_rows():
    preprocessor = make_preprocessor(SPEC).fit(ROWS, y)
    assert preprocessor.transform(ROWS.select(np.array([], dtype=int))).shape == (0, 7)


@pytest.mark.parametrize("seed", range(12))
def test_transform_is_finite_and_row_independent_on_random_tables(seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(12, 80)
    labels = np.arange(row_count) % rng.integers(2, 4)
    values = np.exp(rng.normal(size=(row_count, 1)) + rng.normal(size=(row_count, 8)))
    values[:, 0] = rng.integers(4, size=row_count)
    values[:, 1:4] = np.minimum(values[:, 1:4].round(), [1, 3, 9])
    missing_shares = rng.choice([0, 0.3, 0.9], size=7) * np.where(labels, 0.5, 1.1)[:, None]
    values[:, :7][rng.random((row_count, 7)) < missing_shares] = np.nan
    rows = make_rows(values, rng.normal(size=row_count), np.arange(row_count) // 2 % 2)
    spec = make_spec(
        8,
        levels={"x0": list("abcd")},
        confounds=["age"][: seed % 2],
        harmonized=["site"][: seed % 3],
        scaling=rng.choice(["rank", "standard"]),
    )
    preprocessor = make_preprocessor(spec)
    training_output = preprocessor.fit_transform(rows.select(np.arange(3, row_count)), labels[3:])
    batch_output = preprocessor.transform(rows)
    np.testing.assert_allclose(batch_output[3:], training_output, atol=1e-7)
    for index in range(3):
        output = preprocessor.transform(rows.select(np.array([index])))
        np.testing.assert_allclose(output[0], batch_output[index], atol=1e-7)


def test_get_inputs_marks_imputed_output_columns():
    missing = make_preprocessor(SPEC).fit(ROWS, y).get_inputs(ROWS, ["missing"])["missing"]
    assert np.argwhere(missing).tolist() == [[row, 4] for row in range(4)]


def test_get_inputs_scales_covariates_by_training_rows():
    values = np.c_[np.tile([60.0, 80.0], 30), y]
    demographics = EncodedColumns(values, ["age", "sex"], {"sex": ["f", "m"]})
    rows = EncodedRows.from_arrays(X, EncodedColumns(values[:, :1], ["age"]), demographics, site=y)
    preprocessor = make_preprocessor(SPEC).fit(rows, y)
    inputs = preprocessor.get_inputs(rows.select(np.array([1])), ["covariates", "site"])
    assert inputs["covariates"].to_dict("list") == {"age": [1], "sex=m": [1]}
    assert inputs["site"].tolist() == [1]
