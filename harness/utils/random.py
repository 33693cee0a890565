"""Seeds derived from identity, so that order and scheduling change no result."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def derive_seed(*identity: object) -> int:
    """Return a 31-bit seed that depends on the `repr` of `identity` alone."""
    digest = hashlib.sha256(repr(identity).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


@contextmanager
def use_global_seed(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator for code without a `random_state`, then restore it."""
    previous_state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(previous_state)


def draw_row_uniforms(row_seeds: np.ndarray, column_indices: np.ndarray, stream: str) -> np.ndarray:
    """Draw uniform numbers that depend on a row's seed, and not on the other rows.

    Parameters
    ----------
    row_seeds : ndarray of shape (n_samples,)
        Unsigned 64-bit integers.
    column_indices : ndarray of shape (n_columns,)
    stream : str
        Different streams give independent numbers.

    Returns
    -------
    uniforms : ndarray of shape (n_samples, n_columns)
        Values strictly between 0 and 1.
    """
    from pandas.util import hash_array

    column_seeds = hash_array(column_indices + derive_seed(stream))
    cell_seeds = row_seeds[:, None] ^ column_seeds
    bits = hash_array(cell_seeds.ravel()).reshape(cell_seeds.shape)
    return ((bits >> np.uint64(12)) + 0.5) / 2**52
