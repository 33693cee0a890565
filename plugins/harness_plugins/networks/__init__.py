"""Multilayer perceptrons that share one training loop and differ in their loss: registration."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from harness import Classifier, Fold, Params, Path, hookimpl
from harness_plugins.networks import losses
from harness_plugins.networks.search_spaces import (
    NetworkSpace,
    get_epoch_counts,
    suggest_dws_params,
    suggest_focal_params,
)

if TYPE_CHECKING:
    import numpy as np

    from harness_plugins.networks.batching import Request
    from harness_plugins.networks.estimators import NetworkClassifier

CITATION = (
    "Wang Z, Zhan Q, Tong B, et al. (2024). Distance-weighted Sinkhorn loss for Alzheimer's "
    "disease classification. iScience 27:109212."
)


def _build_network(loss: losses.Loss, **params: Any) -> NetworkClassifier:
    """Return an unfitted network. Parameters that it does not declare are passed to `loss`."""
    from harness_plugins.networks.estimators import NETWORK_PARAM_NAMES, NetworkClassifier

    network_params = {}
    loss_params = {}
    for name, value in params.items():
        if name in NETWORK_PARAM_NAMES:
            network_params[name] = value
        else:
            loss_params[name] = value
    return NetworkClassifier(loss=loss, loss_params=loss_params, **network_params)


def score_network_candidates(
    estimators: list[NetworkClassifier], folds: list[Fold]
) -> list[list[np.ndarray]]:
    """Score candidates in stacks, with one training for all that differ only in `epochs`.

    Parameters
    ----------
    estimators : list of NetworkClassifier
        Unfitted candidates.
    folds : list of Fold
        Training and test rows.

    Returns
    -------
    scores : list of list of ndarray of shape (n_test,) or (n_test, n_classes)
        Decision values, indexed by estimator and then by fold.
    """
    return score_network_requests([(estimators, folds)])[0]


def score_network_requests(requests: list[Request]) -> list[list[list[np.ndarray]]]:
    """Score the candidates of many units together. See `batching.score_requests`."""
    from harness_plugins.networks.batching import score_requests

    return score_requests(requests)


def fit_networks(estimators: list[NetworkClassifier], folds: list[Fold]) -> None:
    """Fit the networks of many units together. See `batching.fit_estimators`."""
    from harness_plugins.networks.batching import fit_estimators

    fit_estimators(estimators, folds)


def loss_classifier(
    name: str, loss: Callable[..., Any], space: Callable[..., Params] | None = None, **fields: Any
) -> Classifier:
    """Create a classifier that trains the built-in network with a custom loss.

    Parameters
    ----------
    name : str
        Name of the classifier.
    loss : callable
        ``loss(logits, y, **params)`` returns a scalar tensor, given logits of shape
        (batch_size, n_classes) and class indices of shape (batch_size,). If it has a parameter
        named ``X``, it also receives the features, of shape (batch_size, n_features).
    space : callable, optional
        ``space(trial)`` or ``space(trial, shape)`` suggests the ``params`` of the loss. The
        network's hyperparameters are tuned as for the built-in losses.
    **fields
        Other fields of the `Classifier`.

    Returns
    -------
    classifier : Classifier
    """
    classifier = Classifier(
        name=name,
        build=partial(_build_network, losses.wrap_loss(loss)),
        space=NetworkSpace(loss_space=space),
        path=Path("epochs", get_epoch_counts),
        fast_path=score_network_candidates,
        batch_path=score_network_requests,
        batch_fit=fit_networks,
        gpu=True,
        cost=5,
    )
    if "fast_path" in fields:
        classifier = classifier.replace(fast_path=fields["fast_path"])
    # Classifier.replace would drop the fast path if `fields` contained "build".
    return replace(classifier, **fields)


CLASSIFIERS = [
    loss_classifier(
        name="dws-mlp",
        title="MLP, DWS loss",
        loss=losses.DWS,
        space=suggest_dws_params,
        cost=8,
        citation=CITATION,
    ),
    loss_classifier(
        name="mlp",
        title="MLP, cross-entropy",
        loss=losses.CROSS_ENTROPY,
    ),
    loss_classifier(
        name="mlp-bce",
        title="MLP, BCE",
        loss=losses.BCE,
        default=False,
    ),
    loss_classifier(
        name="mlp-bcelogit",
        title="MLP, BCE with logits",
        loss=losses.BCE_LOGITS,
        default=False,
    ),
    loss_classifier(
        name="mlp-hinge",
        title="MLP, hinge loss",
        loss=losses.HINGE,
        default=False,
    ),
    loss_classifier(
        name="mlp-focal",
        title="MLP, focal loss",
        loss=losses.FOCAL,
        space=suggest_focal_params,
        default=False,
    ),
]


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register one classifier per built-in loss."""
    return CLASSIFIERS
