"""CPU time against version 0.1.0: whole commands with its ten classifiers, SHAP and the report."""

import pandas as pd

import harness
from benchmarks.datasets import simulate_table
from benchmarks.release import RELEASE_CLASSIFIERS, install_release
from benchmarks.utils import (
    get_mean_scores,
    get_mean_seconds,
    make_temporary_directory,
    measure_command,
    print_table,
)

SHAPES = {"narrow": (150, 6), "usual": (400, 116), "wide": (200, 1500)}
STUDY = {"tasks": "three-class", "repeats": 1, "classifiers": ",".join(RELEASE_CLASSIFIERS)}


def compare_versions(shape, directory, release_environment):
    """Return the whole commands' figures, and each classifier's speed-up per split."""
    table_path = directory / "table.csv"
    simulate_table(*shape, seed=11).round(4).to_csv(table_path, index=False)
    figures = {}
    seconds = {}
    for version, environment in [("0.1.0", release_environment), ("current", None)]:
        out = directory / f"{version}-{shape[1]}"
        measurement = measure_command("run", table_path, environment=environment, out=out, **STUDY)
        results = harness.load_results(out)
        figures[f"{version} CPU seconds"] = measurement.cpu_seconds
        figures[f"{version} accuracy"] = get_mean_scores(results)[RELEASE_CLASSIFIERS].mean()
        seconds[version] = get_mean_seconds(results)[RELEASE_CLASSIFIERS]
    figures["speed-up"] = figures["0.1.0 CPU seconds"] / figures["current CPU seconds"]
    return figures, seconds["0.1.0"] / seconds["current"]


def main():
    figures = {}
    speedups = {}
    with make_temporary_directory() as directory:
        release_environment = install_release(directory)
        for name, shape in SHAPES.items():
            label = f"{name}, {shape[0]} x {shape[1]}"
            figures[label], speedups[label] = compare_versions(
                shape, directory, release_environment
            )
    print_table("Whole commands", pd.DataFrame(figures).T)
    print_table("Speed-up of tuning and refitting, per split", speedups)
