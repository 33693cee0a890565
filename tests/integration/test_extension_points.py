"""Third-party preprocessing steps and classifier inputs, through whole studies."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB

import harness
from harness import Classifier, InputError, PreprocessingStep
from tests.helpers import make_cohort_table, run_study

pytestmark = pytest.mark.usefixtures("disable_export", "run_in_process")


class InputRecorder(ClassifierMixin, BaseEstimator):
    """Keeps its inputs, and scores a row by whether its last column is missing."""

    def fit(self, X, y, missing, feature_names, site, covariates):
        self.inputs_ = {"names": list(feature_names), "site": site, "covariates": covariates}
        return self

    def decision_function(self, X, missing, site, covariates):
        assert len(X) == len(site) == len(covariates)
        return missing[:, -1].astype(float)


def test_preprocessing_step_is_fitted_in_fold_and_explained(tmp_path):
    step = PreprocessingStep("best-two", lambda: SelectKBest(k=2), description="two were kept")
    results = run_study(make_cohort_table(), tmp_path, preprocessors=[step], explain=True)
    importance = results.importance.set_index("feature").mean_abs_shap
    assert list(importance.index[importance > 0]) == ["x0", "x1"]
    assert results.feature_sets["all"].steps[-1].description == "two were kept"
    assert results.model("ad-hc", "lr").estimator.n_features_in_ == 2


def test_final_model_names_step_that_is_not_installed(tmp_path):
    step = PreprocessingStep("components", lambda: PCA(2))
    run_study(make_cohort_table(), tmp_path, preprocessors=[step], explain=True)
    with pytest.raises(InputError, match="'components' is not installed"):
        harness.load_results(tmp_path).model("ad-hc", "lr")


def test_classifier_gets_declared_inputs(tmp_path):
    table = make_cohort_table().assign(site=["a", "b"] * 30, age=np.resize([70, 74, 81], 60))
    table.loc[table.diagnosis == "AD", "x3"] = np.nan
    inputs = ["missing", "feature_names", "site", "covariates"]
    classifier = Classifier("recorder", InputRecorder, inputs=inputs)

    results = run_study(table, tmp_path, classifiers=[classifier], explain=True)

    model = results.model("ad-hc", "recorder")
    assert model.estimator.inputs_["names"] == ["age", "x0", "x1", "x2", "x3"]
    assert list(model.estimator.inputs_["site"][:4]) == [0, 1, 0, 1]
    assert list(model.estimator.inputs_["covariates"]) == ["age"]
    assert list(model.predict(table)) == list(table.diagnosis)
    importance = results.importance.set_index("feature").mean_abs_shap
    assert list(importance.index[importance > 0]) == ["x3"]


def test_model_requires_site_for_classifier_that_reads_it(tmp_path):
    table = make_cohort_table().assign(site=["a", "b"] * 30)
    inputs = ["missing", "feature_names", "site", "covariates"]
    classifier = Classifier("recorder", InputRecorder, inputs=inputs)
    model = run_study(table, tmp_path, classifiers=[classifier]).model("ad-hc", "recorder")
    assert list(model.encode_table(table[:2]).site) == [0, 1]
    with pytest.raises(InputError, match="lacks 1 of the models' columns: site"):
        model.predict_proba(table.drop(columns="site"))


def test_classifier_past_its_limit_is_skipped_with_reason(tmp_path):
    binary_only = Classifier("binary", GaussianNB, max_classes=2)
    table = make_cohort_table({"CN": 12, "MCI": 12, "AD": 12})
    results = run_study(table, tmp_path, classifiers=["lr", binary_only], tasks="ad-hc,three-class")
    assert results.failures.empty
    assert results.skipped.to_numpy().tolist() == [
        ["three-class", "all", "binary", "it takes at most 2 classes, and the problem has 3"]
    ]
    assert len(results.units["ad-hc", "all", "binary"]) == 3
