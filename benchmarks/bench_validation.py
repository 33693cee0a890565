"""How often returning subjects are recognised by their values, and how often strangers are."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA_DIRECTORY
from benchmarks.utils import print_table
from harness.results.validation.repeated_measurements import find_repeated_measurements

ROW_COUNT = 400
DRAW_COUNT = 4
RETURNING_SHARE = 0.1
PUBLIC_TABLES = ("plasma.csv", "csf.csv", "mri_meg.csv", "suite/*.csv.gz")


def round_to_digits(values, digit_count):
    magnitudes = np.floor(np.log10(np.where(np.abs(values) > 0, np.abs(values), 1)))
    steps = 10.0 ** (magnitudes - digit_count + 1)
    return np.round(values / steps) * steps


def remove_values(values, share):
    return np.where(np.random.default_rng(0).random(values.shape) < share, np.nan, values)


ALTERATIONS = {
    "exact": lambda values: values,
    "3 decimals": lambda values: values.round(3),
    "2 decimals": lambda values: values.round(2),
    "1 decimal": lambda values: values.round(1),
    "3 digits": lambda values: round_to_digits(values, 3),
    "2 digits": lambda values: round_to_digits(values, 2),
    "2 decimals, 30% missing": lambda values: remove_values(values.round(2), 0.3),
}


def simulate_tables(seed):
    """Return narrow tables by name. The last three make chance agreement likely."""
    noise = np.random.default_rng(seed).normal(size=(ROW_COUNT, 11))
    shared, own = noise[:, :1], noise[:, 1:]
    first, second = np.exp(0.5 * own[:, :2]).T
    return {
        **{f"{count} normal columns": own[:, :count] for count in (3, 4, 6, 10)},
        "10 columns, r = 0.99": shared + 0.1 * own,
        "8 integer scores": np.clip(30 - np.exp(shared + 0.5 * own[:, :8]).round(), 0, 30),
        "2 markers, 3 derived": np.c_[
            first, second, first / second, first + second, first * second
        ],
    }


def find_copies(new_values, training_values):
    new, trained = (
        SimpleNamespace(
            features=pd.DataFrame(values), people=pd.DataFrame({"cluster": range(len(values))})
        )
        for values in (new_values, training_values)
    )
    return find_repeated_measurements(new, trained)


def measure_rates(tables):
    """Return the share of copies that is found after each alteration, and the false alarms."""
    rates = {}
    false_alarms = []
    for name, alter in ALTERATIONS.items():
        hits = []
        for values in tables:
            training, strangers = np.array_split(np.random.default_rng(0).permutation(values), 2)
            copy_count = round(RETURNING_SHARE * len(training))
            is_found = find_copies(alter(np.vstack([training[:copy_count], strangers])), training)
            hits.append(is_found[:copy_count].mean())
            false_alarms += [is_found[copy_count:], find_copies(alter(strangers), alter(training))]
        rates[name] = f"{np.mean(hits):.0%}"
    is_false_alarm = np.concatenate(false_alarms)
    return rates | {"strangers flagged": f"{is_false_alarm.sum()} of {len(is_false_alarm):,}"}


def main():
    draws = [simulate_tables(seed) for seed in range(DRAW_COUNT)]
    rates = {name: measure_rates([draw[name] for draw in draws]) for name in draws[0]}
    paths = [path for pattern in PUBLIC_TABLES for path in sorted(DATA_DIRECTORY.glob(pattern))]
    frames = [pd.read_csv(path).drop(columns="fold").select_dtypes("number") for path in paths]
    tables = [frame.iloc[:, :150].to_numpy(float) for frame in frames]
    rates[f"{len(tables)} public tables"] = measure_rates(tables)
    print_table("Returning subjects recognised", pd.DataFrame(rates).T.to_dict())


if __name__ == "__main__":
    main()
