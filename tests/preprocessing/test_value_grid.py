import numpy as np
import pytest

from harness.preprocessing.value_grid import OPEN_BOUND, ValueGrid

ROUNDED = [0, 1, 1, 2, 2, 3]
CENSORED = [-5] * 4 + [1, 2, 3, 4]
FILLED = [*range(12), *[5.5] * 10]


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        (ROUNDED, 1, (0.5, 1.5)),
        (ROUNDED, 3, (2.5, 3.5)),
        (ROUNDED, 9, (8.5, 9.5)),
        (ROUNDED, np.nan, (-OPEN_BOUND, OPEN_BOUND)),
        (CENSORED, -5, (-OPEN_BOUND, 0.5)),
        (CENSORED, 1, (0.5, 1.5)),
        ([0, 0, 1, 1], 1, (0.5, OPEN_BOUND)),
        (FILLED, 5.5, (-OPEN_BOUND, OPEN_BOUND)),
    ],
)
def test_get_bounds_returns_interval_of_value(column, value, expected):
    grid = ValueGrid.from_column(np.array(column, dtype=float))
    assert tuple(np.ravel(grid.get_bounds(np.array([value], dtype=float)))) == expected
