"""Turn probabilities into classes."""

from collections.abc import Sequence

import numpy as np


def apply_decision_rule(y_prob: np.ndarray, priors: Sequence[float], rule: str) -> np.ndarray:
    """Return the class index of each row.

    Parameters
    ----------
    y_prob : ndarray of shape (n_samples, n_classes)
    priors : sequence of float
        Each class's share of the training subjects.
    rule : {"balanced", "likeliest", "native"}
        Without an estimator to ask, "native" is "balanced".
    """
    if rule == "likeliest":
        return y_prob.argmax(axis=1)
    return (y_prob / np.asarray(priors)).argmax(axis=1)
