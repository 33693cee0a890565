"""Accuracy on public tables in a new cohort, and at a new site."""

from sklearn.metrics import roc_auc_score

import harness
from benchmarks.datasets import ALZHEIMER_TABLES, DATA_DIRECTORY
from benchmarks.utils import make_temporary_directory, print_table


def score_new_cohort(directory):
    discovery_path = DATA_DIRECTORY / "plasma_discovery.csv"
    harness.run(discovery_path, tasks="ad-hc", repeats=1, explain=False, out=directory, quiet=True)
    prediction = harness.predict(directory, DATA_DIRECTORY / "plasma_replication.csv")
    print(f"\nTrained on the discovery cohort, tested on the replication cohort\n{prediction}")
    rows = prediction.predictions.query("classifier == 'ensemble'").dropna(subset="true")
    auc = roc_auc_score(rows.true == "AD", rows.p_AD)
    print(f"The ensemble, with the subjects of both cohorts left in: {auc:.3f}")


def score_new_site(directory):
    table = ALZHEIMER_TABLES["mri_meg"]
    settings = table.settings | {"classifiers": "lr,svm,rf", "features": ["MRI", "all"]}
    scores = {}
    for column in ("fold", "site"):
        results = harness.run(
            table.path,
            split_column=column,
            explain=False,
            out=directory / column,
            quiet=True,
            **settings,
        )
        scores[column] = results.table().iloc[:, 0]
    print_table("mri_meg.csv, holding out folds or whole sites", scores)


def main():
    with make_temporary_directory() as directory:
        score_new_cohort(directory / "cohort")
        score_new_site(directory)
