"""Specs, rows and a small cross-validation for the preprocessing tests."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from harness import FeatureSetKind, FeatureSpec
from harness.data.cohort import Cohort
from harness.preprocessing.encoding import EncodedColumns, EncodedRows
from harness.preprocessing.pipeline import Preprocessor, select_steps
from harness.preprocessing.steps import harness_preprocessors

MODELS = {
    "linear": LogisticRegression,
    "forest": lambda: RandomForestClassifier(20, min_samples_leaf=2, random_state=0),
}


def make_spec(column_count, **fields):
    modality_by_feature = {f"x{index}": "main" for index in range(column_count)}
    defaults = {"kind": FeatureSetKind.BIOMARKERS, "modality_by_feature": modality_by_feature}
    return FeatureSpec(**defaults | fields)


def make_rows(X, age=None, site=None):
    confounds = None if age is None else EncodedColumns(age[:, None].astype(float), ["age"])
    batches = None if site is None else site[:, None].astype(int)
    return EncodedRows.from_arrays(X, confounds, batches=batches)


def make_preprocessor(spec, *extra_steps, seed=0):
    steps = {step.name: step for step in [*harness_preprocessors(), *extra_steps]}
    return Preprocessor(spec, select_steps(steps, spec), seed)


def compute_held_out_auc(spec, rows, y, model_name, fold_indices=None):
    """Return the mean AUC over folds; by default, two halves of the rows."""
    if fold_indices is None:
        fold_indices = np.arange(len(y)) * 2 // len(y)
    aucs = []
    for fold_index in np.unique(fold_indices):
        train = np.flatnonzero(fold_indices != fold_index)
        test = np.flatnonzero(fold_indices == fold_index)
        preprocessor = make_preprocessor(spec)
        X_train = preprocessor.fit_transform(rows.select(train), y[train])
        model = MODELS[model_name]().fit(X_train, y[train])
        probabilities = model.predict_proba(preprocessor.transform(rows.select(test)))
        aucs.append(roc_auc_score(y[test], probabilities[:, 1]))
    return np.mean(aucs)


def make_cohort(features, people=None, covariates=None, **fields):
    features = pd.DataFrame(features)
    people_columns = ["site", "batch", "split", "age", "sex", "education"]
    defaults = {"modalities": {"main": list(features.columns)}}
    return Cohort(
        people=pd.DataFrame(people, features.index).reindex(columns=people_columns),
        features=features,
        covariates=pd.DataFrame(covariates, features.index),
        history=pd.DataFrame(),
        excluded=pd.DataFrame(),
        **defaults | fields,
    )
