import numpy as np

from harness.preprocessing.skew_correction import SkewCorrector

rng = np.random.default_rng(0)
SITES = np.c_[np.arange(300) % 2]
AGE = rng.lognormal(size=(300, 1))
NOISE = rng.normal(size=(300, 1))


def fit_corrector(X):
    return SkewCorrector().fit(X, None, confounds=AGE, batches=SITES)


def test_skew_corrector_maps_lognormal_column_to_normal():
    X = np.exp(NOISE)
    assert np.corrcoef(fit_corrector(X).transform(X).T, NOISE.T)[0, 1] > 0.99


def test_skew_corrector_leaves_columns_that_the_design_explains():
    X = np.hstack([NOISE + 8 * SITES, NOISE + 3 * AGE, 0.1 * AGE + 7])
    np.testing.assert_array_equal(fit_corrector(X).transform(X), X)


def test_skew_corrector_keeps_order_beyond_training_range():
    corrected = fit_corrector(np.exp(NOISE)).transform(np.c_[[-9.0, -1.0, 1.0, 100.0, 200.0]])
    assert (np.diff(corrected[:, 0]) > 0).all()
