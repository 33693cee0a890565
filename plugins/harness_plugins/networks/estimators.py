"""The multilayer perceptron as scikit-learn estimators."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from harness import Fold, Params
from harness_plugins.networks.batched_loss import make_loss_params_key
from harness_plugins.networks.input_transform import compute_row_space_basis, fit_input_transform
from harness_plugins.networks.losses import CROSS_ENTROPY, DWS, Loss, wrap_loss
from harness_plugins.networks.specs import NetworkInputs, NetworkSpec, StackConfig
from harness_plugins.networks.trainer import Trainer


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """A multilayer perceptron with a configurable loss. The defaults follow the DWS paper.

    Parameters
    ----------
    loss : callable, optional
        Loss function, as in `loss_classifier`. The default is cross-entropy.
    loss_params : dict, optional
        Keyword arguments of `loss`.
    hidden : sequence of int, default=(256, 128)
        Sizes of the hidden layers.
    learning_rate : float, default=1e-3
        Initial learning rate of Adam, or the peak learning rate with `one_cycle`.
    weight_decay : float, default=1e-3
        L2 penalty, or AdamW's weight decay with `decoupled_decay`.
    dropout : float, default=0.0
        Dropout probability after each hidden layer, in [0, 1).
    batch_norm : bool, default=False
        Whether the hidden layers use batch normalization.
    batch_size : int, default=24
        Rows per batch. The last batch of an epoch is filled with rows from the first.
    epochs : int, default=100
        Maximum number of epochs.
    validation_fraction : float, default=0.2
        Fraction of each class's subjects that is held out, in [0, 1). The validation loss reduces
        the learning rate on a plateau, stops training and selects the best epoch. With 0, all
        epochs are run and recent weights are averaged.
    patience : int, default=8
        Number of epochs without a lower validation loss after which training stops.
    one_cycle : bool, default=False
        Whether to use a one-cycle schedule instead of reducing the learning rate on a plateau.
    decoupled_decay : bool, default=False
        Whether to use AdamW instead of Adam.
    device : str, default="cpu"
        PyTorch device for training. The fitted network is always on the CPU.
    random_state : int, optional
        Seed of the validation split, the initial weights, the row order and the dropout masks.
    relevance_power : float, default=0.0
        Each feature is multiplied by the standard deviation of its training class means, raised to
        this power. With 0, the features are unchanged. The loss receives unweighted features.
    row_space : bool, default=False
        Whether the first layer operates on coordinates in the span of the training rows. They
        lose no information about those rows, and are cheaper if features outnumber rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Class labels.
    n_iter_ : int
        Number of epochs that were run.
    input_transform_ : InputTransform
        The map from the features to the inputs of `network_`.
    network_ : BatchedMLP
        The fitted network, as a stack of size 1.
    """

    def __init__(
        self,
        loss: Callable[..., Any] | None = None,
        loss_params: Params | None = None,
        hidden: Sequence[int] = (256, 128),
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-3,
        dropout: float = 0.0,
        batch_norm: bool = False,
        batch_size: int = 24,
        epochs: int = 100,
        validation_fraction: float = 0.2,
        patience: int = 8,
        one_cycle: bool = False,
        decoupled_decay: bool = False,
        device: str = "cpu",
        random_state: int | None = None,
        relevance_power: float = 0.0,
        row_space: bool = False,
    ) -> None:
        self.loss = loss
        self.loss_params = loss_params
        self.hidden = hidden
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.batch_norm = batch_norm
        self.batch_size = batch_size
        self.epochs = epochs
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.one_cycle = one_cycle
        self.decoupled_decay = decoupled_decay
        self.device = device
        self.random_state = random_state
        self.relevance_power = relevance_power
        self.row_space = row_space

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), optional
            Subject of each row. No subject has both training and validation rows. By default
            each row is a separate subject.

        Returns
        -------
        self : NetworkClassifier
        """
        spec = self.prepare_fit(X, y, groups)
        trainer = Trainer([spec])
        trainer.train()
        self.complete_fit(spec, trainer, network_index=0)
        return self

    def prepare_fit(self, X: Any, y: Any, groups: Any) -> NetworkSpec:
        """Validate the arguments of `fit`, and return the training that it requires."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, class_indices = np.unique(y, return_inverse=True)
        if groups is None:
            groups = np.arange(len(y))
        fold = Fold(X, class_indices, np.asarray(groups), X_test=X[:0], modalities={})
        return self.make_spec(fold, self.epochs)

    def complete_fit(self, spec: NetworkSpec, trainer: Trainer, network_index: int) -> None:
        """Store the network that `trainer` has trained from `spec`, at `network_index`."""
        self.n_iter_ = int(trainer.epoch_counts[network_index])
        self.input_transform_ = spec.inputs.transform
        self.network_ = trainer.inference_model.extract_network(network_index, spec.layer_sizes)

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            The logits, or with two classes the second logit minus the first.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        inputs = torch.from_numpy(self.input_transform_.apply(X))
        return self.network_.compute_decision_values(inputs[None])[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute class probabilities, as the softmax of the logits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to score.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        logits = self.decision_function(X)
        if logits.ndim == 1:
            logits = np.column_stack([np.zeros_like(logits), logits])
        return softmax(logits, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def make_spec(self, fold: Fold, epochs: int) -> NetworkSpec:
        """Describe the training of this network on a fold, for `Trainer`.

        Parameters
        ----------
        fold : Fold
            Its labels are class indices in ``range(n_classes)``.
        epochs : int
            Maximum number of epochs, in place of the `epochs` parameter.

        Returns
        -------
        spec : NetworkSpec
        """
        self._check_params(epochs)
        seed = _draw_seed(self.random_state)
        is_validation = make_validation_mask(fold.y, fold.groups, self.validation_fraction, seed)
        train_indices = np.flatnonzero(~is_validation)
        validation_indices = np.flatnonzero(is_validation)

        # Candidates on the same fold share their inputs.
        inputs_key = ("inputs", self.relevance_power, self.row_space, validation_indices.tobytes())
        inputs = fold.cached(inputs_key, lambda: self._make_inputs(fold, train_indices))

        loss, loss_params = self._get_loss()
        if loss.prepare is None:
            feature_scales = np.ones(fold.X.shape[1])
        else:
            X_train = fold.X[train_indices]
            y_train = fold.y[train_indices]
            feature_scales, loss_params = loss.prepare(X_train, y_train, **loss_params)
        loss_features = self._get_loss_features(loss, fold, feature_scales)

        batch_size = min(self.batch_size, len(train_indices))
        batch_size = max(2, batch_size)  # Batch normalization needs two rows.
        config = StackConfig(
            loss=loss,
            loss_params_key=make_loss_params_key(loss, loss_params),
            n_loss_features=None if loss.is_distance_based else loss_features.shape[1],
            n_hidden_layers=len(self.hidden),
            n_classes=int(fold.y.max()) + 1,
            batch_size=batch_size,
            early_stopping=len(validation_indices) > 0,
            batch_norm=self.batch_norm,
            patience=self.patience,
            one_cycle=self.one_cycle,
            decoupled_decay=self.decoupled_decay,
            device=self.device,
        )
        return NetworkSpec(
            config=config,
            inputs=inputs,
            y=fold.cached("labels", lambda: fold.y.astype(np.int64)),
            train_indices=train_indices,
            validation_indices=validation_indices,
            loss_features=loss_features,
            loss_params=loss_params,
            seed=seed,
            hidden=tuple(self.hidden),
            epochs=epochs,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            dropout=self.dropout,
        )

    def _make_inputs(self, fold: Fold, train_indices: np.ndarray) -> NetworkInputs:
        transform = fit_input_transform(
            fold.X[train_indices], fold.y[train_indices], self.relevance_power, self.row_space
        )
        X = transform.apply(fold.X).astype(np.float32)
        X_test = transform.apply(fold.X_test).astype(np.float32)
        return NetworkInputs(transform, X, X_test)

    def _get_loss_features(self, loss: Loss, fold: Fold, scales: np.ndarray) -> np.ndarray:
        if not loss.needs_features:
            return np.empty((len(fold.X), 0), dtype=np.float32)
        is_projected = self.row_space and loss.is_distance_based

        def compute_features() -> np.ndarray:
            if not is_projected:
                return fold.X.astype(np.float32) * scales.astype(np.float32)
            scaled_X = fold.X * scales
            return (scaled_X @ compute_row_space_basis(scaled_X)).astype(np.float32)

        return fold.cached(("loss_features", is_projected, scales.tobytes()), compute_features)

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        # scikit-learn inspects the constructor on every get_params, thousands of times per search.
        return super()._get_param_names()

    def _check_params(self, epochs: int) -> None:
        if epochs < 1:
            raise ValueError(f"epochs must be >= 1, got {epochs}.")
        if self.batch_size < 1:
            raise ValueError(f"batch_size must be >= 1, got {self.batch_size}.")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be in [0, 1), got {self.dropout}.")
        if not 0 <= self.validation_fraction < 1:
            raise ValueError(
                f"validation_fraction must be in [0, 1), got {self.validation_fraction}."
            )
        if self.relevance_power < 0:
            raise ValueError(f"relevance_power must be >= 0, got {self.relevance_power}.")

    def _get_loss(self) -> tuple[Loss, Params]:
        loss = wrap_loss(self.loss or CROSS_ENTROPY)
        loss_params = self.loss_params or {}
        return loss, loss_params


# The constructor parameters that do not describe the loss.
NETWORK_PARAM_NAMES = set(inspect.signature(NetworkClassifier).parameters) - {"loss", "loss_params"}


class DWSClassifier(NetworkClassifier):
    """A multilayer perceptron with the distance-weighted Sinkhorn loss.

    Standardize the features first. The parameters that are not listed here, and the attributes,
    are those of `NetworkClassifier`.

    Parameters
    ----------
    cost : {"squared", "plain", "learned"}, default="squared"
        Ground cost: squared or plain Euclidean distance. "learned" is the squared distance after
        scaling each feature by how well it separates the training classes.
    blur : float, default=0.05
        Entropic regularization, relative to the mean cost.
    solver : {"shared", "geomloss"}, default="shared"
        See `DWSLoss`.
    n_iter : int, default=10
        Number of Sinkhorn iterations of the shared solver.
    """

    def __init__(
        self,
        cost: str = "squared",
        blur: float = 0.05,
        solver: str = "shared",
        n_iter: int = 10,
        hidden: Sequence[int] = (256, 128),
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-3,
        dropout: float = 0.0,
        batch_norm: bool = False,
        batch_size: int = 24,
        epochs: int = 100,
        validation_fraction: float = 0.2,
        patience: int = 8,
        one_cycle: bool = False,
        decoupled_decay: bool = False,
        device: str = "cpu",
        random_state: int | None = None,
        relevance_power: float = 0.0,
        row_space: bool = False,
    ) -> None:
        super().__init__(
            hidden=hidden,
            learning_rate=learning_rate,
            weight_decay=weight_decay,
            dropout=dropout,
            batch_norm=batch_norm,
            batch_size=batch_size,
            epochs=epochs,
            validation_fraction=validation_fraction,
            patience=patience,
            one_cycle=one_cycle,
            decoupled_decay=decoupled_decay,
            device=device,
            random_state=random_state,
            relevance_power=relevance_power,
            row_space=row_space,
        )
        self.cost = cost
        self.blur = blur
        self.solver = solver
        self.n_iter = n_iter

    def _get_loss(self) -> tuple[Loss, Params]:
        loss_params = {
            "cost": self.cost,
            "blur": self.blur,
            "solver": self.solver,
            "n_iter": self.n_iter,
        }
        return DWS, loss_params


def _draw_seed(random_state: int | np.random.RandomState | None) -> int:
    rng = check_random_state(random_state)
    return int(rng.randint(2**31 - 2))


def make_validation_mask(
    y: np.ndarray, groups: np.ndarray, fraction: float, seed: int
) -> np.ndarray:
    """Select a stratified validation set that contains all rows of its subjects.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class labels. A subject is stratified by the label of its first row.
    groups : ndarray of shape (n_samples,)
        Subject of each row.
    fraction : float
        Fraction of each class's subjects to select. The count is rounded down.
    seed : int
        Seed of the subject permutation.

    Returns
    -------
    is_validation : ndarray of shape (n_samples,), dtype bool
    """
    if fraction == 0:
        return np.zeros(len(y), dtype=bool)
    subjects, first_row_indices = np.unique(groups, return_index=True)
    subject_labels = y[first_row_indices]
    rng = np.random.default_rng(seed)
    validation_subjects = []
    for label in np.unique(y):
        class_subjects = rng.permutation(subjects[subject_labels == label])
        validation_count = int(fraction * len(class_subjects))
        validation_subjects.append(class_subjects[:validation_count])
    return np.isin(groups, np.concatenate(validation_subjects))
