"""Every command, the Python API and each estimator on small, tall and wide tables."""

import sys
import time
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.csv

import harness
from benchmarks.datasets import simulate_table
from benchmarks.utils import (
    SAMPLING_INTERVAL,
    make_temporary_directory,
    make_unit_specs,
    measure_command,
    measure_python,
    print_table,
)
from harness.evaluation.evaluator import evaluate_units

SHAPES = [(60, 10), (789, 116), (7890, 116), (200, 5000)]
READING_SHAPES = [(20_000, 120), (1000, 50_000)]
# Tuning time is proportional to the trials and splits, so a few show how it grows with the table.
STUDY = {"tasks": "three-class", "folds": 2, "repeats": 1, "trials": 3}
QUICK_COMMANDS = ["--help", "run --help", "list", "check lgb", "check dws-mlp"]
ESTIMATORS = ["MLapRLSClassifier", "DWSClassifier"]
# The three extensions of the published methods, and the classifiers that they are compared with.
EXTENSION_CLASSIFIERS = ["s3vm", "mlaprls-select", "mlaprls", "dws-lgb", "dws-mlp"]
EXTENSION_ROW_COUNTS = [789, 7890]


def format_cost(measurement):
    return f"{measurement.wall_seconds:.1f} s, {measurement.peak_mb:.0f} MB"


def measure_interfaces(directory, row_count, column_count):
    """Return the cost of each interface, and each classifier's CPU seconds on all the rows."""
    table_path = directory / "table.csv"
    simulate_table(row_count, column_count).round(4).to_csv(table_path, index=False)
    new_table = simulate_table(50, column_count, seed=1).drop(columns=["subject", "diagnosis"])
    new_table.to_csv(directory / "new.csv", index=False)
    out = directory / "results"
    api_settings = STUDY | {"classifiers": "lr", "explain": False, "out": str(directory / "api")}
    api_code = (
        "import harness, pandas;"
        f"harness.run(pandas.read_csv({str(table_path)!r}), **{api_settings})"
    )
    measurements = {
        "inspect": measure_command("inspect", table_path),
        "run": measure_command("run", table_path, out=out, **STUDY),
        "report": measure_command("report", out),
        "predict": measure_command("predict", out, directory / "new.csv", out=directory / "new"),
        "harness.run, lr": measure_python("-c", api_code),
    }
    costs = {name: format_cost(measurement) for name, measurement in measurements.items()}
    for name in ESTIMATORS:
        measurement = measure_python("-m", __name__, name, row_count, column_count)
        costs[name] = f"{float(measurement.stdout):.2f} s, {measurement.peak_mb:.0f} MB"
    final_units = harness.load_results(out).final_units
    seconds = {key.classifier: unit.seconds for key, unit in final_units.items() if unit.trials}
    return costs, seconds


def measure_flags(directory, row_count, column_count):
    """Return the cost of a study of lr alone with each flag, on the table in `directory`."""
    labelled_path = directory / "labelled.csv"
    labelled = simulate_table(row_count, column_count, seed=1).round(4)
    labelled.assign(subject="new-" + labelled.subject).to_csv(labelled_path, index=False)
    arguments_by_name = {
        "no flag": [],
        "--baseline": ["--baseline", "x0"],
        "--panel": ["--panel", "3,5,9"],
        "--learning-curve": ["--learning-curve"],
        "--validate": ["--validate", labelled_path],
    }
    study = STUDY | {"tasks": "ad-hc", "classifiers": "lr"}
    costs = {}
    for name, arguments in arguments_by_name.items():
        out = directory / f"study {name}"
        measurement = measure_command("run", directory / "table.csv", *arguments, out=out, **study)
        costs[f"run lr, {name}"] = format_cost(measurement)
    return costs


def time_extensions():
    """Return the CPU seconds of one split with the default trials. AD/HC has unlabeled rows."""
    seconds = {}
    for task in ("three-class", "ad-hc"):
        for row_count in EXTENSION_ROW_COUNTS:
            table = simulate_table(row_count, 116)
            specs = make_unit_specs(table, tasks=task, classifiers=EXTENSION_CLASSIFIERS)
            specs = [spec for spec in specs if spec.key.split == "1"]
            if not seconds:
                # The first unit of a classifier would also pay for its imports.
                settings = specs[0].settings.model_copy(update={"trials": 1})
                list(evaluate_units([replace(spec, settings=settings) for spec in specs]))
            units = [unit for spec in specs for unit in evaluate_units([spec])]
            seconds[task, row_count] = {unit.key.classifier: unit.seconds for unit in units}
    return seconds


def main():
    command_seconds = {
        command: min(measure_command(*command.split()).wall_seconds for _ in range(3))
        for command in QUICK_COMMANDS
    }
    print_table("Commands", {"seconds": command_seconds})
    costs = {}
    unit_seconds = {}
    for row_count, column_count in SHAPES:
        label = f"{row_count} x {column_count}"
        with make_temporary_directory() as directory:
            costs[label], unit_seconds[label] = measure_interfaces(
                directory, row_count, column_count
            )
            costs[label] |= measure_flags(directory, row_count, column_count)
    print_table("Wall time, and peak memory of the largest process", costs)
    print_table("CPU seconds to tune and fit on all rows", unit_seconds)
    print_table("CPU seconds per split of the extensions, by task and row count", time_extensions())
    for row_count, column_count in READING_SHAPES:
        with make_temporary_directory() as directory:
            table = pa.Table.from_pandas(simulate_table(row_count, column_count).round(4))
            pyarrow.csv.write_csv(table, directory / "table.csv")
            measurement = measure_command("inspect", directory / "table.csv")
            print(f"inspect, {row_count} x {column_count}: {format_cost(measurement)}")


def time_estimator(name, row_count, column_count):
    """Print the seconds that an estimator takes to fit and predict."""
    import harness_plugins

    estimator = getattr(harness_plugins, name)()
    table = simulate_table(int(row_count), int(column_count))
    X = table.drop(columns=["subject", "diagnosis"]).to_numpy()
    y, _ = pd.factorize(table.diagnosis)
    start = time.perf_counter()
    estimator.fit(X / X.std(axis=0), y).predict(X)
    print(time.perf_counter() - start)
    # Long enough for its memory to be sampled.
    time.sleep(2 * SAMPLING_INTERVAL)


if __name__ == "__main__":
    time_estimator(*sys.argv[1:])
