"""Whole studies: the default one at the DWS paper's size, the demo, workers, and many units."""

import numpy as np

import harness
from benchmarks.datasets import simulate_table
from benchmarks.utils import get_unit_times, make_temporary_directory, measure_command, print_table


def measure_default_study(directory):
    simulate_table(789, 116).to_csv(directory / "paper.csv", index=False)
    measurement = measure_command("run", directory / "paper.csv", jobs=2, out=directory / "paper")
    results = harness.load_results(directory / "paper")
    units = list(results.final_units.values())
    for series_units in results.units.values():
        units += series_units
    units = [unit for unit in units if unit.key.classifier in results.classifiers]
    fit_seconds = sum(unit.seconds for unit in units)
    shap_seconds = sum(unit.explain_seconds for unit in units)
    return {
        "minutes": measurement.wall_seconds / 60,
        "CPU minutes": measurement.cpu_seconds / 60,
        "peak MB per worker": measurement.worker_mb,
        "share in tuning and refitting": fit_seconds / measurement.cpu_seconds,
        "share in SHAP": shap_seconds / measurement.cpu_seconds,
    }


def measure_demo(directory):
    measurement = measure_command("run", "--demo", "--quick", jobs=2, out=directory / "demo")
    return {"seconds": measurement.wall_seconds, "CPU seconds": measurement.cpu_seconds}


def measure_workers(table_path):
    one_worker, two_workers = (
        measure_command("run", table_path, tasks="cn-mci", jobs=jobs, out=f"{table_path}-{jobs}")
        for jobs in (1, 2)
    )
    return {
        "seconds, one worker": one_worker.wall_seconds,
        "seconds, two workers": two_workers.wall_seconds,
        "speed-up": one_worker.wall_seconds / two_workers.wall_seconds,
        # These distinguish idle workers from cores that slow each other down.
        "cores used by two": two_workers.cpu_seconds / two_workers.wall_seconds,
        "CPU time of two, over one's": two_workers.cpu_seconds / one_worker.cpu_seconds,
    }


def measure_many_units(table_path):
    out = table_path.with_name("many")
    study = {"tasks": "three-class", "classifiers": "lr", "trials": 0, "repeats": 400}
    measurement = measure_command("run", table_path, "--no-explain", out=out, **study)
    start_time = measurement.end_time - measurement.wall_seconds
    sample_times = np.linspace(start_time, measurement.end_time, len(measurement.parent_mb))
    unit_times = get_unit_times(out)[[100, -100]]
    early_mb, late_mb = np.interp(unit_times, sample_times, measurement.parent_mb)
    peak_mb = max(measurement.parent_mb)
    return {"parent MB at unit 100": early_mb, "at unit 1,900": late_mb, "peak": peak_mb}


def main():
    with make_temporary_directory() as directory:
        print_table("789 x 116, four tasks, 20 splits", {"": measure_default_study(directory)})
        print_table("make demo", {"": measure_demo(directory)})
        table_path = directory / "usual.csv"
        simulate_table(300, 40).to_csv(table_path, index=False)
        print_table("300 x 40, CN/MCI, 20 splits", {"": measure_workers(table_path)})
        print_table("2,000 units", {"": measure_many_units(table_path)})
