from dataclasses import replace

import numpy as np
import pytest

from harness.results.validation.distribution_shift import format_shift_warnings
from tests.results.synthetic_study import (
    make_cohort,
    replace_columns,
)

TRAINED, NEW = (replace_columns(make_cohort(seed=seed)[0], education=np.nan) for seed in (0, 1))


def test_format_shift_warnings_accepts_the_same_distribution():
    assert format_shift_warnings(NEW, TRAINED) == []


@pytest.mark.parametrize(
    "values", [NEW.features.x + 3, NEW.features.x * 10, NEW.features.x / 10, np.nan]
)
def test_format_shift_warnings_names_the_changed_column(values):
    (warning,) = format_shift_warnings(
        replace(NEW, features=NEW.features.assign(x=values)), TRAINED
    )
    assert ": x (" in warning


def test_format_shift_warnings_accepts_one_extreme_subject():
    assert (
        format_shift_warnings(replace(NEW, features=NEW.features[:1].assign(x=4.0)), TRAINED) == []
    )


def test_format_shift_warnings_names_a_new_category():
    new, trained = (
        replace(NEW, features=NEW.features.assign(apoe=value)) for value in ("e2", "e4")
    )
    assert "apoe (new category e2)" in format_shift_warnings(new, trained)[0]


def test_format_shift_warnings_names_a_recoded_trait_of_the_control():
    new = replace_columns(NEW, sex=["1", "2"] * 50)
    trained = replace_columns(TRAINED, sex=["F", "M"] * 50)
    assert "sex (new category 1, 2)" in format_shift_warnings(new, trained)[0]
