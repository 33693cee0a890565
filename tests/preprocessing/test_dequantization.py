import numpy as np
import pytest

from harness.preprocessing.dequantization import Dequantizer
from harness.preprocessing.encoding import compute_row_seeds

rng = np.random.default_rng(0)
AGE = rng.normal(size=(2000, 1))
LATENT = AGE + rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 3))


def dequantize(X):
    inputs = {
        "confounds": AGE,
        "batches": np.empty((len(X), 0), dtype=int),
        "row_seeds": compute_row_seeds(X),
    }
    return Dequantizer().fit(X, None, **inputs).transform(X, **inputs)


def test_dequantizer_leaves_continuous_and_constant_columns():
    X = np.c_[LATENT[:, 0], np.ones(len(LATENT)), LATENT[:, 1].round()]
    np.testing.assert_array_equal(dequantize(X)[:, :2], X[:, :2])


def test_dequantizer_draws_values_that_round_to_the_input():
    X = np.clip(LATENT.round(), -3, 3)
    latent = dequantize(X)
    assert len(np.unique(latent)) == latent.size
    np.testing.assert_array_equal(np.clip(latent.round(), -3, 3), X)


def test_dequantizer_keeps_missing_values():
    X = np.where(LATENT[::-1] > 1, np.nan, LATENT.round())
    np.testing.assert_array_equal(np.isnan(dequantize(X)), np.isnan(X))


@pytest.mark.parametrize("ceilings", [[0.5, 0.5, 0.5], [0.5, np.inf, np.inf]])
def test_dequantizer_restores_covariance_of_censored_columns(ceilings):
    latent = dequantize(np.minimum(LATENT, ceilings))
    np.testing.assert_allclose(np.cov(latent.T, AGE.T), np.cov(LATENT.T, AGE.T), atol=0.15)
    np.testing.assert_allclose(np.corrcoef(latent.T), np.corrcoef(LATENT.T), atol=0.02)
