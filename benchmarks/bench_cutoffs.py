"""What 90% cut-offs attain in new subjects, and how often the held-out intervals cover it."""

import numpy as np
import pandas as pd

import harness
from benchmarks.utils import make_temporary_directory, print_table
from harness.results.cutoffs.calibration import ESTIMATORS

# The classifier, the numbers of CN and AD subjects, the repeats, and the number of cohorts.
SCENARIOS = [
    ("lr", (120, 80), 1, 200),
    ("lr", (60, 20), 1, 200),
    ("lr", (200, 40), 4, 60),
    ("rf", (120, 80), 1, 60),
    ("lgb", (120, 80), 1, 60),
    ("mlp", (120, 80), 1, 60),
]
NEW_SUBJECT_COUNT = 6000
NEW_SEED_OFFSET = 99_999
COLUMN_COUNT = 10
SIGNAL = 1.2


def simulate_cohort(class_sizes, seed):
    """Return normal columns, of which two are higher in AD by `SIGNAL` standard deviations."""
    y = np.repeat([0, 1], class_sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), COLUMN_COUNT))
    X[:, :2] += SIGNAL * y[:, None]
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    table.insert(0, "diagnosis", np.where(y, "AD", "CN"))
    table.insert(0, "subject", [f"P{index:04d}" for index in range(len(y))])
    return table


def check_coverage(row, name, value):
    return row[f"{name}_ci_low"] <= value <= row[f"{name}_ci_high"]


def score_study(results, is_positive, probabilities):
    """Compare a study's held-out tables with its final model's `probabilities` in new subjects."""
    cutoffs = results.cutoffs.set_index("rule")
    scores = {}
    for rule, row in cutoffs.drop("two-cutoff").iterrows():
        is_correct = (probabilities > row.threshold_low) == is_positive
        for name, is_member in (("sensitivity", is_positive), ("specificity", ~is_positive)):
            value = is_correct[is_member].mean()
            scores[f"covers {name} of rule {rule}"] = check_coverage(row, name, value)
            if name == rule:
                scores[f"attained {name}"] = value

    zone = cutoffs.loc["two-cutoff"]
    is_negative_result = probabilities <= zone.threshold_low
    is_positive_result = probabilities > zone.threshold_high
    share = np.mean(~is_negative_result & ~is_positive_result)
    scores["covers intermediate_share"] = check_coverage(zone, "intermediate_share", share)
    row = results.predictive_values.set_index("rule").loc["two-cutoff"]
    outcomes = {"ppv": is_positive[is_positive_result], "npv": ~is_positive[is_negative_result]}
    for name, is_correct in outcomes.items():
        if len(is_correct):
            scores[f"covers {name}"] = check_coverage(row, name, is_correct.mean())

    subjects = np.arange(len(is_positive))
    for name, estimate in ESTIMATORS.items():
        value = estimate(is_positive, probabilities, np.ones(len(subjects)), subjects).value
        scores[f"covers {name}"] = check_coverage(results.calibration.iloc[0], name, value)
    return scores


def run_study(classifier, class_sizes, repeat_count, seed):
    new_sizes = [size * NEW_SUBJECT_COUNT // sum(class_sizes) for size in class_sizes]
    new = simulate_cohort(new_sizes, NEW_SEED_OFFSET + seed)
    with make_temporary_directory() as directory:
        results = harness.run(
            simulate_cohort(class_sizes, seed),
            out=directory / "results",
            classifiers=classifier,
            tasks="ad-hc",
            repeats=repeat_count,
            trials=3,
            seed=seed,
            explain=False,
            quiet=True,
        )
        probabilities = results.model("ad-hc", classifier).predict_proba(new).AD.to_numpy()
        return score_study(results, (new.diagnosis == "AD").to_numpy(), probabilities)


def summarize_scores(scores):
    table = pd.DataFrame(scores).astype(float)
    deviations = table.filter(like="attained").std().add_prefix("SD of ")
    return pd.concat([table.mean(), deviations]).sort_index()


def main():
    columns = {}
    for classifier, class_sizes, repeat_count, cohort_count in SCENARIOS:
        seeds = range(cohort_count)
        scores = [run_study(classifier, class_sizes, repeat_count, seed) for seed in seeds]
        columns[f"{classifier} {class_sizes}, {len(scores)} cohorts"] = summarize_scores(scores)
    print_table("Means over simulated cohorts", columns)
