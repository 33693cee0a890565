"""The base of the semi-supervised estimators on a weighted sum of modality kernels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from harness_plugins.base import BaseClassifier
from harness_plugins.fast_paths import Cache
from harness_plugins.rls.kernels import (
    WeightedModality,
    compute_linear_kernel,
    compute_rbf_kernel,
    make_weighted_modalities,
)

UNLABELED = -1


class ModalityKernelClassifier(BaseClassifier):
    """A kernel expansion over the rows `X_`. `MLapRLSClassifier` documents the parameters."""

    kernel: str
    gamma: float
    modalities: Mapping[str, Sequence[int]] | None
    weights: Mapping[str, float] | None
    per_column: bool
    X_: np.ndarray

    def _validate_partially_labeled_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y[y != UNLABELED])
        return X, y

    def _set_classes(self, y: np.ndarray) -> None:
        self.classes_ = np.unique(y[y != UNLABELED])
        if len(self.classes_) < 2:
            raise ValueError(
                f"y must contain more than one class, got {self.classes_.tolist()}. "
                f"The label {UNLABELED} marks an unlabeled row."
            )

    def _get_weighted_modalities(self, n_features: int) -> list[WeightedModality]:
        modalities = self.modalities or {"all": range(n_features)}
        return make_weighted_modalities(modalities, self.weights, self.per_column)

    def _check_kernel(self) -> None:
        if self.kernel not in ("linear", "rbf"):
            raise ValueError(f"kernel must be 'linear' or 'rbf', got {self.kernel!r}.")

    def _compute_kernel(self, X: np.ndarray, cache: Cache) -> np.ndarray:
        """Return the kernel matrix between `X` and `X_`."""
        modalities = self._get_weighted_modalities(X.shape[1])
        if self.kernel == "rbf":
            return compute_rbf_kernel(X, self.X_, modalities, self.gamma, cache)
        return compute_linear_kernel(X, self.X_, modalities, cache)
