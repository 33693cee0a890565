import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from harness import (
    Classifier,
    InputError,
    SeriesKey,
    load_results,
)
from tests.helpers import make_cohort_table, run_study
from tests.results.synthetic_study import (
    TASK,
    simulate_results,
)

RELEASED_COLUMNS = {
    "summary": "task features classifier metric mean sd ci_low ci_high splits_done splits_planned",
    "scores": "task features classifier split metric value reason",
    "predictions": "task features classifier split subject visit true predicted",
    "comparisons": "task metric a a_features b b_features difference ci_low ci_high p p_holm",
    "subgroups": (
        "task features classifier by value people balanced_accuracy auc balanced_accuracy_ci_low "
        "balanced_accuracy_ci_high auc_ci_low auc_ci_high"
    ),
    "permutations": "task features classifier metric observed null_mean null_95 permutations p",
}
requires_small_study = pytest.mark.usefixtures("disable_export", "run_in_process")


@pytest.mark.parametrize(("table", "columns"), RELEASED_COLUMNS.items())
def test_table_starts_with_its_released_columns(table, columns):
    expected = columns.split()
    assert getattr(simulate_results({"a": 1}), table).columns[: len(expected)].tolist() == expected


def test_with_problems_leaves_the_original_unchanged():
    results = simulate_results({"a": 1})
    view = results.with_problems(["no MLflow"])
    assert (results.problems, view.problems) == ([], ["no MLflow"])
    assert view.units is results.units


def test_table_rejects_an_unknown_metric():
    with pytest.raises(InputError, match="Did you mean 'auc'"):
        simulate_results({"a": 1}).table("aucc")


def test_html_repr_escapes_names():
    results = simulate_results({"a": 1, "b": 1, "<b>": 1}, failed={"<b>": [*map(str, range(11))]})
    assert "<b>" not in results._repr_html_()


def test_chosen_flattens_dict_parameters():
    assert list(simulate_results({"a": 1, "b": 1}).chosen(TASK, "all", "ensemble")) == [
        "share a",
        "share b",
    ]


def test_summarize_params_gives_the_median_or_the_mode():
    results = simulate_results({"a": 1, "b": 2})
    assert results.summarize_params(SeriesKey(TASK, "all", "a")) == {"C": "1"}
    assert results.summarize_params(SeriesKey(TASK, "all", "auto")) == {"classifier": "b"}


@requires_small_study
@pytest.mark.parametrize(
    ("negative", "positive", "settings"),
    [
        ("CN", "AD", {}),
        ("normal", "dementia", {}),
        ("z", "a", {"classes": "z,a"}),
        (1, 0, {"map": {1: "CN", 0: "AD"}}),
    ],
)
def test_positive_class_does_not_depend_on_spelling(negative, positive, settings, tmp_path):
    majority = Classifier("majority", lambda: DummyClassifier(strategy="most_frequent"))
    table = make_cohort_table({positive: 20, negative: 80})
    results = run_study(table, tmp_path, classifiers=[majority], decision="native", **settings)
    means = results.summary.set_index("metric")["mean"]
    assert (means.sensitivity, means.specificity) == (0, 1)
    assert np.isnan(means.mcc)


@requires_small_study
def test_split_without_a_class_has_missing_metrics_and_aligned_columns(tmp_path):
    table = make_cohort_table({"CN": 40, "AD": 30}, signal=3).assign(
        site=["d"] * 10 + ["a", "b", "c"] * 20
    )
    results = run_study(table, tmp_path, split_column="site")
    scores = results.scores.query("split == 'd' and features == 'all'").set_index("metric")
    assert scores.value.specificity == 1
    assert (
        scores.value[["auc", "sensitivity", "balanced_accuracy", "balanced_log_loss"]].isna().all()
    )
    assert scores.reason.auc == "no AD held out"
    assert (results.predictions.query("split == 'd' and features == 'all'").p_CN > 0.5).all()
    assert results.table().iloc[0, 0].endswith("(3/4)")


@requires_small_study
def test_permutations_distinguish_signal_from_noise(tmp_path):
    table = make_cohort_table(column_count=6, signal=2)
    feature_sets = {
        "modality": {"signal": "x0,x1", "noise": "x[2-5]"},
        "features": ["signal", "noise"],
    }
    results = run_study(table, tmp_path, permutations=19, trials=0, **feature_sets)
    signal, noise = results.permutations.query("metric == 'auc'").itertuples()
    assert (signal.p, signal.permutations) == (0.05, 19)
    assert noise.p > 0.1
    assert signal.null_mean == pytest.approx(0.5, abs=0.06)


@requires_small_study
def test_load_results_takes_metrics_from_a_plugin_file(tmp_path):
    run_study(make_cohort_table(), tmp_path / "study")
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "from harness import Metric, hookimpl\n"
        "@hookimpl\n"
        "def harness_metrics():\n"
        "    return [Metric('rows', 'Rows', lambda y_true, *_: len(y_true))]\n"
    )
    assert (
        load_results(tmp_path / "study", plugin=plugin).table("rows").iloc[0, 0] == "20.000 ± 0.000"
    )


@pytest.mark.parametrize("name", ["summary", "comparisons", "importance", "permutations"])
def test_table_reproduces_the_values_exported_in_format_1(name, format_1_directory):
    directory = format_1_directory / "adjusted"
    expected = pd.read_csv(directory / f"{name}.csv")
    keys = list(expected.select_dtypes(exclude="number").columns)
    table = expected[keys].merge(getattr(load_results(directory), name), on=keys)
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False)
