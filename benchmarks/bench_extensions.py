"""Whether s3vm, mlaprls-select and dws-lgb improve on the methods that they extend.

The work is kept in benchmark-results/extensions/, so an interrupted run resumes.
"""

from pathlib import Path

import pandas as pd

import harness
from benchmarks.datasets import PUBLIC_TABLES, simulate_conversion_table
from benchmarks.utils import get_mean_seconds, print_table

DIRECTORY = Path("benchmark-results", "extensions").resolve()
METRICS = ["balanced_accuracy", "balanced_log_loss"]
HIDDEN_SHARE = 0.5
COHORT_COUNT = 8
# Each pair is a classifier and its reference.
SEMI_SUPERVISED_PAIRS = [
    ("s3vm", "s3vm-supervised"),
    ("s3vm", "svm"),
    ("s3vm", "mrls"),
    ("s3vm", "mlaprls"),
    ("mlaprls-select", "mlaprls"),
    ("mlaprls-select", "mrls"),
    ("mlaprls", "mrls"),
]
BOOSTING_PAIRS = [("dws-lgb", "lgb")]


def get_classifiers(pairs):
    """Return the classifiers of `pairs`. s3vm-supervised is s3vm without the unlabeled rows."""
    supervised_s3vm = harness.get_classifier("s3vm").replace(
        name="s3vm-supervised", unlabeled=False
    )
    names = dict.fromkeys(name for pair in pairs for name in pair)
    return [supervised_s3vm if name == supervised_s3vm.name else name for name in names]


def hide_labels(table, label):
    """Return `table` without the labels of a seeded `HIDDEN_SHARE` of each class in each fold."""
    hidden_rows = table.groupby([label, "fold"]).sample(frac=HIDDEN_SHARE, random_state=0)
    return table.assign(**{label: table[label].mask(table.index.isin(hidden_rows.index))})


def format_difference(row):
    return f"{row.difference:+.3f} [{row.ci_low:+.3f}, {row.ci_high:+.3f}]"


def compare_pairs(studies, pairs, metric):
    """Return each pair's difference with its 95% interval, and in how many studies it is > 0."""
    cells = {}
    for name, reference in pairs:
        comparison = harness.compare_studies(studies, metric=metric, reference=reference)
        differences = comparison.differences.query("classifier == @name")
        estimate = comparison.pooled_differences.query("classifier == @name").iloc[0]
        positive_count = (differences.difference > 0).sum()
        cells[f"{name} - {reference}"] = (
            f"{format_difference(estimate)}, {positive_count} of {len(differences)} positive"
        )
    return cells


def run_experiment(name, title, inputs, pairs):
    """Run one study for each `(table, settings)` in the dict `inputs`, and print the comparison."""
    studies = {}
    for study_name, (table, settings) in inputs.items():
        studies[study_name] = harness.run(
            table,
            classifiers=get_classifiers(pairs),
            out=DIRECTORY / name / study_name,
            explain=False,
            jobs=1,
            quiet=True,
            **settings,
        )
    means = {
        metric: harness.compare_studies(studies, metric=metric).table.mean() for metric in METRICS
    }
    seconds = pd.DataFrame([get_mean_seconds(results) for results in studies.values()])
    print_table(f"{title}: means", means | {"CPU seconds per split": seconds.mean()})
    differences = {metric: compare_pairs(studies, pairs, metric) for metric in METRICS}
    print_table(f"{title}: differences", differences)


def main():
    plasma = PUBLIC_TABLES["plasma"]
    inputs = {"plasma": (plasma.path, plasma.settings | {"tasks": "ad-hc"})}
    pairs = [*SEMI_SUPERVISED_PAIRS, *BOOSTING_PAIRS, ("dws-lgb", "dws-mlp")]
    run_experiment("plasma", "Plasma AD/HC with MCI unlabeled, 20 splits", inputs, pairs)

    complete_inputs = {}
    hidden_inputs = {}
    for name, table in PUBLIC_TABLES.items():
        settings = table.settings | {"split_column": "fold"}
        hidden_table = hide_labels(pd.read_csv(table.path), settings["label"])
        complete_inputs[name] = (table.path, settings)
        hidden_inputs[name] = (hidden_table, settings)
    run_experiment("complete", "The public tables", complete_inputs, BOOSTING_PAIRS)
    title = f"The public tables with {HIDDEN_SHARE:.0%} of the labels hidden"
    run_experiment("hidden", title, hidden_inputs, SEMI_SUPERVISED_PAIRS)

    inputs = {}
    for seed in range(1, COHORT_COUNT + 1):
        table = simulate_conversion_table(300, 116, seed)
        inputs[f"cohort-{seed}"] = (table, {"tasks": "mci-conversion", "repeats": 1})
    title = "Simulated MCI conversion with CN and AD unlabeled"
    run_experiment("conversion", title, inputs, SEMI_SUPERVISED_PAIRS)
