"""Fusion against complete cases and imputation, where half of the subjects lack a modality."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import harness
from benchmarks.datasets import PUBLIC_TABLES, build_table
from benchmarks.utils import (
    compute_balanced_accuracy,
    make_temporary_directory,
    make_unit_specs,
    print_table,
)
from harness.evaluation.evaluator import evaluate_units
from harness_tasks.demo import simulate

IMPUTING_CLASSIFIERS = ("lr", "enet", "krr", "svm", "lgb")
COMPLETE_CASE_CLASSIFIERS = ("lr", "krr")
COMPLETE_TABLE_CLASSIFIERS = ("lr", "enet", "krr", "svm")
SEED_COUNT = 5
NOISE_SEED_COUNT = 12


def remove_modalities(table, prefixes, scan_probabilities, seed):
    """Blank each modality independently. `scan_probabilities` is a number, or one per row."""
    generator = np.random.default_rng([seed, 1])
    table = table.copy()
    for prefix in prefixes:
        is_absent = generator.random(len(table)) >= scan_probabilities
        table.loc[is_absent, table.columns.str.startswith(prefix)] = np.nan
    return table


def simulate_incomplete_cohort(class_size, scan_probabilities, seed):
    """Return MCI and AD subjects who all have MRI, with each class's chance of PET and of CSF."""
    table = simulate((0, class_size, class_size), seed)
    probabilities = np.where(table.diagnosis == "AD", *scan_probabilities[::-1])
    return remove_modalities(table, ["PET", "CSF"], probabilities, seed)


def evaluate_classifier(table, classifier, complete_cases=False, **settings):
    """Return mean scores and CPU time. Training on `complete_cases` leaves the test rows alone."""
    split_scores = []
    for spec in make_unit_specs(table, classifiers=classifier, keep_incomplete=True, **settings):
        is_complete = ~np.isnan(spec.data.rows.X).any(axis=1)
        if complete_cases:
            train = spec.split.train[is_complete[spec.split.train]]
            spec = replace(spec, split=replace(spec.split, train=train))
        (unit,) = evaluate_units([spec])
        complete_predictions = unit.predictions.select(is_complete[unit.predictions.rows])
        split_scores.append(
            {
                "balanced accuracy": compute_balanced_accuracy(unit),
                "AUC": compute_auc(unit.predictions),
                "AUC if complete": compute_auc(complete_predictions),
                "CPU seconds": unit.seconds,
            }
        )
    return pd.DataFrame(split_scores).mean()


def compute_auc(predictions):
    if len(np.unique(predictions.y_true)) < 2:
        return np.nan
    return roc_auc_score(predictions.y_true, predictions.y_prob[:, 1])


def compare_methods(title, tables, **settings):
    """Print each method's mean over `tables`, and the standard error of its gap to fusion."""
    methods = {"fusion": ("fusion", False)}
    methods |= {f"{name}, imputed": (name, False) for name in IMPUTING_CLASSIFIERS}
    methods |= {f"{name}, complete cases": (name, True) for name in COMPLETE_CASE_CLASSIFIERS}
    scores = {}
    rows = {}
    for method, arguments in methods.items():
        table_scores = [evaluate_classifier(table, *arguments, **settings) for table in tables]
        scores[method] = pd.DataFrame(table_scores)
        gaps = scores["fusion"] - scores[method]
        errors = gaps[["AUC", "AUC if complete"]].sem().add_prefix("SE of gap, ")
        rows[method] = pd.concat([scores[method].mean(), errors])
    print_table(title, pd.DataFrame(rows).T)


def compare_on_simulations():
    for title, probabilities in [("at random", (0.5, 0.5)), ("by diagnosis", (0.3, 0.7))]:
        tables = [
            simulate_incomplete_cohort(150, probabilities, seed) for seed in range(SEED_COUNT)
        ]
        compare_methods(f"Simulated MCI/AD, PET and CSF absent {title}", tables, tasks="mci-ad")


def compare_on_public_table():
    source = PUBLIC_TABLES["mri_meg"]
    table = pd.read_csv(source.path)
    tables = [remove_modalities(table, ["meg_"], 0.5, seed) for seed in range(SEED_COUNT)]
    title = "mri_meg.csv, MEG absent at random"
    compare_methods(title, tables, split_column="fold", **source.settings)


def simulate_noise_cohorts(seed):
    """Return tables whose labels are unrelated to the values. Scans: 20% of CN, 80% of AD."""
    y = np.arange(200) % 2
    probabilities = np.where(y == 1, 0.8, 0.2)
    cohort = simulate((200, 0, 0), seed).assign(diagnosis=np.array(["CN", "AD"])[y])
    single_modality = build_table(np.random.default_rng(seed).normal(size=(200, 40)), y)
    return {
        "PET and CSF": remove_modalities(cohort, ["PET", "CSF"], probabilities, seed),
        "all three": remove_modalities(cohort, ["MRI", "PET", "CSF"], probabilities, seed),
        "the only modality": remove_modalities(single_modality, ["x"], probabilities, seed),
    }


def measure_leakage():
    scores = {}
    for seed in range(NOISE_SEED_COUNT):
        for name, table in simulate_noise_cohorts(seed).items():
            scores[name, seed] = evaluate_classifier(table, "fusion", tasks="ad-hc")
    by_cohort = pd.DataFrame(scores).T[["balanced accuracy", "AUC"]].groupby(level=0)
    title = "Fusion on noise, by the modalities whose absence depends on the class"
    print_table(title, by_cohort.agg(["mean", "sem", "max"]))


def measure_cost():
    seconds = {}
    for class_size in (150, 1500):
        table = simulate_incomplete_cohort(class_size, (0.5, 0.5), seed=0)
        seconds[f"{len(table)} rows"] = {}
        for name in ("fusion", "dws-mlp"):
            specs = make_unit_specs(table, classifiers=name, keep_incomplete=True, tasks="mci-ad")
            # The first split pays for imports.
            units = [unit for spec in specs[:2] for unit in evaluate_units([spec])]
            seconds[f"{len(table)} rows"][name] = units[1].seconds
    print_table("CPU seconds per split", seconds)


def compare_on_complete_tables():
    with make_temporary_directory() as directory:
        for name, source in PUBLIC_TABLES.items():
            harness.run(
                source.path,
                classifiers=["fusion", *COMPLETE_TABLE_CLASSIFIERS],
                split_column="fold",
                explain=False,
                out=directory / name,
                quiet=True,
                **source.settings,
            )
        print(f"\n{harness.compare_studies([directory / name for name in PUBLIC_TABLES])}")


def main():
    compare_on_simulations()
    measure_leakage()
    measure_cost()
    compare_on_public_table()
    compare_on_complete_tables()
