"""A study as it is usually written, with Optuna over `cross_val_score`.

Usage: python -m benchmarks.optuna_baseline TABLE LABEL [DROPPED_COLUMN ...]
Prints, as JSON, each classifier's CPU seconds and balanced accuracy on each split of `fold`.
The ranges follow STREAMLINE's.
"""

import json
import sys
import time
import warnings

import optuna
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def suggest_class_weight(trial):
    return trial.suggest_categorical("class_weight", [None, "balanced"])


def suggest_tree_sizes(trial):
    return {
        "n_estimators": trial.suggest_int("n_estimators", 10, 1000),
        "max_depth": trial.suggest_int("max_depth", 1, 30),
        "random_state": 0,
    }


def suggest_leaf_sizes(trial):
    return {
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 50),
        "min_samples_split": trial.suggest_int("min_samples_split", 2, 50),
    }


def suggest_lr(trial):
    return LogisticRegression(
        C=trial.suggest_float("C", 1e-5, 1e5, log=True),
        max_iter=trial.suggest_int("max_iter", 10, 1000, log=True),
        class_weight=suggest_class_weight(trial),
    )


def suggest_svm(trial):
    return SVC(
        kernel=trial.suggest_categorical("kernel", ["linear", "poly", "rbf"]),
        degree=trial.suggest_int("degree", 1, 6),
        C=trial.suggest_float("C", 0.1, 1000, log=True),
        class_weight=suggest_class_weight(trial),
        max_iter=100_000,
    )


def suggest_knn(trial):
    return KNeighborsClassifier(
        n_neighbors=trial.suggest_int("n_neighbors", 1, 100),
        weights=trial.suggest_categorical("weights", ["uniform", "distance"]),
        p=trial.suggest_int("p", 1, 5),
    )


def suggest_lgb(trial):
    return LGBMClassifier(
        **suggest_tree_sizes(trial),
        num_leaves=trial.suggest_int("num_leaves", 2, 256),
        min_child_samples=trial.suggest_int("min_child_samples", 5, 100),
        subsample=trial.suggest_float("subsample", 0.4, 1.0),
        subsample_freq=1,
        colsample_bytree=trial.suggest_float("colsample_bytree", 0.4, 1.0),
        reg_alpha=trial.suggest_float("reg_alpha", 1e-8, 10, log=True),
        reg_lambda=trial.suggest_float("reg_lambda", 1e-8, 10, log=True),
        class_weight=suggest_class_weight(trial),
        n_jobs=1,
        verbose=-1,
    )


def suggest_rf(trial):
    return RandomForestClassifier(
        **suggest_tree_sizes(trial),
        **suggest_leaf_sizes(trial),
        max_features=trial.suggest_categorical("max_features", [None, "sqrt", "log2"]),
        class_weight=suggest_class_weight(trial),
    )


def suggest_gb(trial):
    return GradientBoostingClassifier(
        **suggest_tree_sizes(trial),
        **suggest_leaf_sizes(trial),
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 0.3, log=True),
    )


SUGGEST_BY_CLASSIFIER = {
    "lr": suggest_lr,
    "svm": suggest_svm,
    "knn": suggest_knn,
    "lgb": suggest_lgb,
    "rf": suggest_rf,
    "gb": suggest_gb,
}


def tune_and_fit(suggest_estimator, X, y, seed):
    inner_folds = StratifiedKFold(3, shuffle=True, random_state=seed)

    def score_trial(trial):
        estimator = suggest_estimator(trial)
        return cross_val_score(estimator, X, y, cv=inner_folds, scoring="balanced_accuracy").mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(score_trial, n_trials=25)
    return suggest_estimator(optuna.trial.FixedTrial(study.best_params)).fit(X, y)


def main(table_path, label, *dropped_columns):
    # The ranges include fits that do not converge.
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    table = pd.read_csv(table_path)
    X = pd.get_dummies(table.drop(columns=[label, "fold", *dropped_columns])).to_numpy(float)
    y = table[label].to_numpy()
    rows = []
    for fold in sorted(table["fold"].unique().tolist()):
        is_test = (table["fold"] == fold).to_numpy()
        X_scaled = StandardScaler().fit(X[~is_test]).transform(X)
        for name, suggest_estimator in SUGGEST_BY_CLASSIFIER.items():
            start = time.process_time()
            estimator = tune_and_fit(suggest_estimator, X_scaled[~is_test], y[~is_test], fold)
            accuracy = balanced_accuracy_score(y[is_test], estimator.predict(X_scaled[is_test]))
            seconds = time.process_time() - start
            rows.append({"classifier": name, "seconds": seconds, "balanced_accuracy": accuracy})
    print(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
