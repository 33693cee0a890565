"""The experiments of the mLapRLS and DWS papers, as protocols."""

from __future__ import annotations

from itertools import combinations, pairwise
from math import comb
from typing import TYPE_CHECKING

from harness import Classifier, Params, Path, Protocol, Shape, hookimpl
from harness_plugins.networks.search_spaces import (
    NetworkSpace,
    suggest_dws_blur,
    suggest_dws_params,
)
from harness_plugins.rls import suggest_mlaprls_params, suggest_mrls_params

if TYPE_CHECKING:
    from optuna import Trial

MAX_GRID_DIVISIONS = 10
MAX_GRID_POINTS = 300


def make_simplex_grid(shape: Shape) -> list[dict[str, float]]:
    """List the modality weights that sum to 1 on a regular grid.

    Parameters
    ----------
    shape : Shape
        Dimensions of the training data. Only the names of the modalities are used.

    Returns
    -------
    grid : list of dict of str to float
        The weight of each modality at each point. The step is 0.1, or coarser if that would give
        more than `MAX_GRID_POINTS` points.
    """
    n_modalities = len(shape.modalities)
    n_divisions = _get_division_count(n_modalities)

    # Stars and bars: the separators split n_divisions units among the modalities.
    n_separators = n_modalities - 1
    n_positions = n_divisions + n_separators
    grid = []
    for separators in combinations(range(n_positions), n_separators):
        boundaries = (-1, *separators, n_positions)
        weights = {}
        for modality, (left, right) in zip(shape.modalities, pairwise(boundaries)):
            unit_count = right - left - 1
            weights[modality] = unit_count / n_divisions
        grid.append(weights)
    return grid


def _get_division_count(n_modalities: int) -> int:
    """Return the most divisions of [0, 1] that keep the grid within `MAX_GRID_POINTS`."""
    n_separators = n_modalities - 1
    for n_divisions in range(MAX_GRID_DIVISIONS, 1, -1):
        n_points = comb(n_divisions + n_separators, n_separators)
        if n_points <= MAX_GRID_POINTS:
            return n_divisions
    return 1


def _get_mlaprls_constants(trial: Trial) -> Params:
    # The default of `graph` is already the paper's value.
    return {
        "kernel": "linear",
        "ridge": 0.05,
        "per_column": False,
    }


def apply_mlaprls_constants(classifier: Classifier) -> Classifier:
    """Fix the hyperparameters of mLapRLS and mRLS at the values of Zhang and Shen (2011).

    Parameters
    ----------
    classifier : Classifier
        Any classifier.

    Returns
    -------
    classifier : Classifier
        A variant that tunes only the modality weights, or the argument if it has another space.
    """
    if classifier.space not in (suggest_mlaprls_params, suggest_mrls_params):
        return classifier
    return classifier.replace(
        space=_get_mlaprls_constants,
        path=Path("weights", make_simplex_grid),
    )


def _get_dws_schedule(trial: Trial, shape: Shape) -> Params:
    return {
        "learning_rate": 1e-3,
        "weight_decay": 1e-3,
        "validation_fraction": 0.2,
    }


def apply_dws_schedule(classifier: Classifier) -> Classifier:
    """Fix the training schedule of a network at that of Wang et al. (2024).

    Parameters
    ----------
    classifier : Classifier
        Any classifier.

    Returns
    -------
    classifier : Classifier
        For a classifier from `loss_classifier` other than ``mlp``, a variant that tunes only the
        parameters of its loss. Otherwise the argument.
    """
    if not isinstance(classifier.space, NetworkSpace):
        return classifier
    # The paper uses mlp as a tuned baseline, not as one of the compared losses.
    if classifier.name == "mlp":
        return classifier

    loss_space = classifier.space.loss_space
    if loss_space is suggest_dws_params:
        # The paper does not tune the ground cost.
        loss_space = suggest_dws_blur
    space = NetworkSpace(loss_space=loss_space, network_space=_get_dws_schedule)
    return classifier.replace(space=space, path=None)


MLAPRLS = Protocol(
    name="mlaprls",
    title="Zhang and Shen's experiment: mLapRLS against mRLS on AD/HC, with MCI unlabeled",
    settings={
        "tasks": ["ad-hc"],
        "classifiers": ["mlaprls", "mrls"],
        "folds": 10,
        "repeats": 1,
        "select": 0.002,
        "select_spares": 10,
        "decision": "native",
        "unlabeled_draws": 5,
        "scaling": "standard",
        "reference": "mlaprls",
    },
    adapt=apply_mlaprls_constants,
)
DWS = Protocol(
    name="dws",
    title="Wang et al.'s experiment: the DWS loss against four other losses and eight classifiers",
    settings={
        "classifiers": (
            "dws-mlp,mlp-bce,mlp-bcelogit,mlp-hinge,mlp-focal,lr,svm,dt,rf,gb,lgb,knn,mlp"
        ),
        "tasks": ["ad-hc", "cn-mci", "mci-ad", "three-class"],
        "folds": 5,
        "repeats": 4,
        "decision": "native",
        "scaling": "standard",
        "reference": "dws-mlp",
    },
    adapt=apply_dws_schedule,
)


@hookimpl
def harness_protocols() -> list[Protocol]:
    """Register ``mlaprls`` and ``dws``."""
    return [MLAPRLS, DWS]
