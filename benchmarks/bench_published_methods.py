"""The two published methods: the DWS authors' simulation, the ground cost, unlabeled subjects."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

import harness
from benchmarks.datasets import DATA_DIRECTORY, simulate_signal_types
from benchmarks.utils import compute_balanced_accuracy, make_unit_specs, print_table
from harness.evaluation.evaluator import evaluate_units
from harness_plugins import DWSClassifier
from harness_plugins.networks.search_spaces import NetworkSpace, suggest_dws_params
from harness_tasks.demo import simulate

AUTHORS_PARAMS = {
    "cost": "plain",
    "hidden": (512, 256, 128, 64),
    "batch_norm": True,
    "decoupled_decay": True,
    "weight_decay": 0.01,
    "one_cycle": True,
    "learning_rate": 0.01,
    "batch_size": 600,
    "epochs": 100,
    "patience": 100,
    "validation_fraction": 0.25,  # With the test rows, a 60/20/20 split.
}
SPLIT_COUNT = 5
COHORT_COUNT = 10


def compute_mean_score(table, classifier, **settings):
    """Return the mean balanced accuracy of a tuned classifier over the splits of one repeat."""
    specs = make_unit_specs(table, classifiers=[classifier], **settings)
    return np.mean([compute_balanced_accuracy(unit) for unit in evaluate_units(specs)])


def score_authors_simulation():
    table = pd.read_csv(DATA_DIRECTORY / "dws_simulation.csv")
    X = table.drop(columns="Label").to_numpy()
    y = table["Label"].to_numpy()
    scores = {}
    for seed in range(SPLIT_COUNT):
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, test_size=0.2, random_state=seed, stratify=y
        )
        model = DWSClassifier(**AUTHORS_PARAMS, random_state=seed).fit(X_train, y_train)
        y_pred = model.predict(X_test)
        scores[f"authors' settings, split {seed + 1}"] = balanced_accuracy_score(y_test, y_pred)
    scores["authors' settings, mean"] = np.mean(list(scores.values()))
    scores["dws-mlp, --quick"] = compute_mean_score(
        table, "dws-mlp", label="Label", classes="0,1,2,3", quick=True
    )
    return scores


def suggest_params_with_cost(cost, trial):
    return suggest_dws_params(trial) | {"cost": cost}


def score_ground_costs():
    dws_classifier = harness.get_classifier("dws-mlp")
    classifiers = {}
    for cost in ("squared", "plain", "learned"):
        space = NetworkSpace(partial(suggest_params_with_cost, cost))
        classifiers[cost] = dws_classifier.replace(space=space)
    classifiers["tuned"] = dws_classifier
    classifiers["cross-entropy"] = harness.get_classifier("mlp")

    scores = {}
    for table_name, (table, task) in simulate_signal_types(seed=1).items():
        scores[table_name] = {
            name: compute_mean_score(table, classifier, tasks=task)
            for name, classifier in classifiers.items()
        }
    return pd.DataFrame(scores)


def score_unlabeled_subjects():
    """Score mLapRLS and mRLS on simulated cohorts of 52 CN, 99 MCI and 51 AD subjects."""
    cohorts = [simulate(seed=seed) for seed in range(1, COHORT_COUNT + 1)]
    settings_by_title = {
        "paper's constants": {"protocol": "mlaprls", "unlabeled_draws": 0},
        "tuned": {"tasks": "ad-hc"},
    }
    scores = {}
    for title, settings in settings_by_title.items():
        scores[title] = {
            name: np.mean([compute_mean_score(cohort, name, **settings) for cohort in cohorts])
            for name in ("mlaprls", "mrls")
        }
    return scores


def main():
    print_table("DWS on its authors' simulation", {"balanced accuracy": score_authors_simulation()})
    cost_scores = score_ground_costs()
    cost_scores["mean"] = cost_scores.mean(axis=1)
    print_table("The ground cost: balanced accuracy", cost_scores)
    print_table("AD/HC with MCI unlabeled: balanced accuracy", score_unlabeled_subjects())
