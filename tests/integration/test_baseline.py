import numpy as np
import pytest

import harness
from harness import FindingKind, InputError
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("run_in_process", "disable_export")


def make_clinical_table(signal=1.5, seed=0):
    generator = np.random.default_rng(seed + 100)
    table = make_cohort_table({"CN": 100, "AD": 100}, signal=signal, seed=seed)
    is_case = (table.diagnosis == "AD").to_numpy()
    table["subject"] += f"-{seed}"
    table["AGE"] = generator.normal(70 + 6 * is_case, 6).round(1)
    table["Gender"] = generator.choice(["F", "M"], len(table))
    table["APOE4"] = generator.binomial(2, 0.15 + 0.25 * is_case)
    return table


def get_baseline_finding(results):
    (finding,) = [item for item in results.findings if item.kind is FindingKind.BASELINE]
    return finding.text


def test_apoe_joins_default_baseline(tmp_path):
    results = run_study(make_clinical_table(), tmp_path)
    assert results.feature_specs["demographics"].features == ["age", "sex", "APOE4"]
    assert "demographics with APOE alone" in " ".join(item.text for item in results.findings)


def test_baseline_accepts_trait_names(tmp_path):
    results = run_study(make_clinical_table(), tmp_path, baseline="age,sex,APOE")
    assert list(results.feature_sets) == ["all", "baseline"]
    assert results.feature_specs["baseline"].features == ["AGE", "Gender", "APOE4"]


def test_baseline_is_added_to_set_without_it(tmp_path):
    settings = {"modality": {"CSF": "x*"}, "features": "CSF", "baseline": "age,APOE"}
    results = run_study(make_clinical_table(), tmp_path, folds=5, **settings)
    features = results.feature_specs["baseline+CSF"].features
    assert features == ["x0", "x1", "x2", "x3", "AGE", "APOE4"]
    aucs = results.summary.query("metric == 'auc'").set_index("features")["mean"]
    text = get_baseline_finding(results)
    assert "(AGE and APOE4) improves it" in text
    assert f"from {aucs['baseline']:.3f} to {aucs['baseline+CSF']:.3f}" in text


def test_noise_does_not_improve_baseline(tmp_path):
    results = run_study(make_clinical_table(signal=0), tmp_path, baseline="age,APOE", folds=5)
    assert "is not shown to improve" in get_baseline_finding(results)


@pytest.mark.parametrize(
    "settings", [{"confounds": "AGE"}, {"confounds": "AGE,x3"}, {"select": 1e-9}]
)
def test_combined_model_keeps_baseline_columns(settings, tmp_path):
    results = run_study(make_clinical_table(), tmp_path, baseline="age,sex", **settings)
    model = results.model("ad-hc", "lr", "baseline+all")
    assert {"AGE", "Gender=m"} <= set(model.preprocessor.feature_names_)


def test_baseline_may_use_column_that_is_no_feature(tmp_path):
    table = make_clinical_table()
    table["MMSE"] = (28 - 4 * (table.diagnosis == "AD") + 2 * table.pop("x3")).round()
    results = run_study(table, tmp_path, baseline="MMSE")
    assert "MMSE" not in results.feature_specs["all"].features
    assert results.summary.query("features == 'baseline' and metric == 'auc'")["mean"].item() > 0.85


def test_predict_skips_absent_baseline(tmp_path):
    run_study(make_clinical_table(), tmp_path, baseline="APOE", drop="APOE4")
    prediction = harness.predict(tmp_path, make_clinical_table(seed=1).drop(columns="APOE4"))
    assert set(prediction.predictions.features) == {"all", "demographics"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("diagnosis", "label column"), ("education", "no column 'education'"), ("x3", "constant")],
)
def test_run_rejects_invalid_baseline(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_study(make_clinical_table().assign(x3=1), tmp_path, baseline=name)


def test_trait_outside_baseline_is_no_biomarker(tmp_path):
    table = make_clinical_table(signal=0).drop(columns="APOE4")
    table["education"] = (16 - 5 * (table.diagnosis == "AD") + 2 * table.pop("x3")).round()
    results = run_study(table, tmp_path, baseline="age,sex", folds=5)
    assert "education" not in results.feature_specs["baseline+all"].features
    assert "is not shown to improve" in get_baseline_finding(results)
    assert "demographics" in results.conclusions["ad-hc"][0].unbeaten_controls
