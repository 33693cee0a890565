from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.results.validation.repeated_measurements import find_repeated_measurements
from harness.results.validation.training_subjects import find_training_subjects
from tests.helpers import PUBLIC_DATA_DIRECTORY, requires_public_tables
from tests.results.synthetic_study import make_cohort, replace_columns

TRAINED, _ = make_cohort(seed=0)
NEW_IDS = [f"N{number}" for number in range(100)]
RETURNING_COUNT = 20


def round_to_digits(values, digit_count):
    return np.vectorize(lambda value: float(f"{value:.{digit_count}g}"))(values)


def find_repeated_rows(new_values, training_values):
    new, trained = (
        replace(make_cohort((len(values),))[0], features=pd.DataFrame(values).astype(float))
        for values in (new_values, training_values)
    )
    return np.flatnonzero(find_repeated_measurements(new, trained)).tolist()


def test_find_training_subjects_matches_identifiers():
    new = replace_columns(make_cohort(seed=1)[0], subject=["P7", *NEW_IDS[1:]])
    is_training_subject, (note,) = find_training_subjects(new, TRAINED)
    assert np.flatnonzero(is_training_subject).tolist() == [0]
    assert "1 by their identifiers" in note


def test_find_training_subjects_extends_a_rounded_match_to_other_visits():
    new = replace_columns(make_cohort(seed=1)[0], subject=NEW_IDS, group=np.arange(100) // 2)
    new.features.iloc[3] = TRAINED.features.iloc[50].round(4)
    is_training_subject, (note,) = find_training_subjects(new, TRAINED)
    assert np.flatnonzero(is_training_subject).tolist() == [2, 3]
    assert "1 by their values" in note


@pytest.mark.parametrize("is_training_altered", [False, True])
@pytest.mark.parametrize(
    "alter",
    [
        lambda values: values.round(1),
        lambda values: values.round(3),
        lambda values: round_to_digits(values, 2),
        lambda values: round_to_digits(values, 3),
        lambda values: values.astype(np.float32),
        lambda values: np.where(np.indices(values.shape).sum(axis=0) % 3, values.round(2), np.nan),
    ],
    ids=["1 decimal", "3 decimals", "2 digits", "3 digits", "float32", "missing"],
)
def test_find_repeated_measurements_finds_exactly_the_altered_copies(alter, is_training_altered):
    values = np.random.default_rng(0).normal(size=(400, 8)) * [1, 1, 1, 1, 10, 10, 1000, 1000]
    training = values[:200]
    new = np.vstack([training[:RETURNING_COUNT], values[200:]])
    tables = (new, alter(training)) if is_training_altered else (alter(new), training)
    assert find_repeated_rows(*tables) == list(range(RETURNING_COUNT))


@pytest.mark.parametrize("column_count", [3, 5, 12])
@pytest.mark.parametrize(
    "transform",
    [
        lambda noise: noise.round(1),
        lambda noise: (noise[:, :1] + 0.05 * noise).round(1),
        lambda noise: 30 - np.exp(noise[:, :1] + 0.5 * noise).round(),
        lambda noise: np.where(noise[:, :1] > 1, 0.123456, noise),
    ],
    ids=["coarse", "collinear", "ceiling", "imputed"],
)
def test_find_repeated_measurements_accepts_strangers_who_agree_by_chance(transform, column_count):
    values = transform(np.random.default_rng(0).normal(size=(1000, column_count)))
    assert find_repeated_rows(values[:500], values[500:]) == []


@requires_public_tables
def test_find_repeated_measurements_finds_plasma_subjects_who_were_assayed_twice():
    discovery, replication = (
        pd.read_csv(PUBLIC_DATA_DIRECTORY / f"plasma_{name}.csv")
        for name in ("discovery", "replication")
    )
    expected = np.flatnonzero(replication.Subject.isin(discovery.Subject)).tolist()
    assert find_repeated_rows(replication.iloc[:, 2:], discovery.iloc[:, 2:]) == expected
