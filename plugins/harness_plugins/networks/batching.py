"""Grouping of network fits into stacks that are trained together."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import torch

from harness import Fold
from harness_plugins.networks.estimators import NetworkClassifier
from harness_plugins.networks.padding import StackedTable
from harness_plugins.networks.specs import NetworkSpec
from harness_plugins.networks.trainer import Trainer

MAX_CPU_STACK_BYTES = 128_000_000  # A larger stack uses more memory and is no faster.
GPU_MEMORY_FRACTION = 0.25  # Of the free memory, since several workers may share a GPU.

Request = tuple[list[NetworkClassifier], list[Fold]]


@dataclass
class _Training:
    """One training that serves all candidates on a fold that differ only in `epochs`."""

    request_index: int
    estimator: NetworkClassifier
    fold: Fold
    requested_epochs: set[int] = field(default_factory=set)
    scores_by_epoch: dict[int, np.ndarray] = field(default_factory=dict)


def score_requests(requests: list[Request]) -> list[list[list[np.ndarray]]]:
    """Train the candidates of many units in stacks, and score their test rows.

    Parameters
    ----------
    requests : list of (list of NetworkClassifier, list of Fold)
        Each unit's unfitted candidates, and the folds to train and score them on.

    Returns
    -------
    scores : list of list of list of ndarray of shape (n_test,) or (n_test, n_classes)
        Decision values, indexed by request, estimator and fold.
    """
    trainings_by_key: dict[Hashable, list[_Training]] = {}
    trainings_by_request = []
    for request_index, (estimators, folds) in enumerate(requests):
        trainings_by_estimator = []
        for estimator in estimators:
            key = (request_index, _make_training_key(estimator))
            if key not in trainings_by_key:
                trainings_by_key[key] = [_Training(request_index, estimator, f) for f in folds]
            for training in trainings_by_key[key]:
                training.requested_epochs.add(estimator.epochs)
            trainings_by_estimator.append(trainings_by_key[key])
        trainings_by_request.append(trainings_by_estimator)

    _run_trainings([training for group in trainings_by_key.values() for training in group])

    scores = []
    for (estimators, _), trainings_by_estimator in zip(requests, trainings_by_request):
        request_scores = []
        for estimator, trainings in zip(estimators, trainings_by_estimator):
            request_scores.append([item.scores_by_epoch[estimator.epochs] for item in trainings])
        scores.append(request_scores)
    return scores


def fit_estimators(estimators: list[NetworkClassifier], folds: list[Fold]) -> None:
    """Fit ``estimators[i]`` on ``folds[i]`` in place, training them in stacks."""
    specs = []
    for estimator, fold in zip(estimators, folds, strict=True):
        specs.append(estimator.prepare_fit(fold.X, fold.y, fold.groups))

    unit_indices = list(range(len(specs)))
    for indices in _iter_stacks(specs, unit_indices):
        trainer = Trainer([specs[index] for index in indices])
        trainer.train()
        for network_index, index in enumerate(indices):
            estimators[index].complete_fit(specs[index], trainer, network_index)


def _make_training_key(estimator: NetworkClassifier) -> str:
    params = estimator.get_params(deep=False)
    # A one-cycle schedule depends on the total number of epochs, so each needs its own training.
    if not estimator.one_cycle:
        del params["epochs"]
    return repr(params)


def _run_trainings(trainings: list[_Training]) -> None:
    specs = []
    for training in trainings:
        specs.append(training.estimator.make_spec(training.fold, max(training.requested_epochs)))
    unit_indices = [training.request_index for training in trainings]
    for indices in _iter_stacks(specs, unit_indices):
        _score_stack([specs[index] for index in indices], [trainings[index] for index in indices])


def _score_stack(specs: list[NetworkSpec], trainings: list[_Training]) -> None:
    """Train one stack, and fill in each training's `scores_by_epoch`."""
    trainer = Trainer(specs)
    test_inputs = [spec.inputs.X_test for spec in specs]
    X_test = StackedTable(test_inputs, specs[0].config.device).select_all()

    def record_scores(checkpoints: list[tuple[int, int]]) -> None:
        if not checkpoints:
            return
        scores = trainer.inference_model.compute_decision_values(X_test)
        for index, epoch in checkpoints:
            row_count = len(test_inputs[index])
            trainings[index].scores_by_epoch[epoch] = scores[index, :row_count].copy()

    for is_epoch_end in trainer.iter_epochs():
        epochs = trainer.epoch_counts.tolist()
        checkpoints = []
        for index in np.flatnonzero(is_epoch_end).tolist():
            if epochs[index] in trainings[index].requested_epochs:
                checkpoints.append((index, epochs[index]))
        record_scores(checkpoints)

    # Epoch counts beyond an early stop get the final model.
    checkpoints = []
    for index, training in enumerate(trainings):
        for epoch in training.requested_epochs - training.scores_by_epoch.keys():
            checkpoints.append((index, epoch))
    record_scores(checkpoints)


def _iter_stacks(specs: list[NetworkSpec], unit_indices: list[int]) -> Iterator[list[int]]:
    """Yield the indices in `specs` of each stack."""
    indices_by_key = defaultdict(list)
    for index, (spec, unit_index) in enumerate(zip(specs, unit_indices)):
        indices_by_key[_make_stack_key(spec, unit_index)].append(index)

    for indices in indices_by_key.values():
        compatible_specs = [specs[index] for index in indices]
        memory_limit = _get_memory_limit(compatible_specs[0].config.device)
        stack_size = max(1, memory_limit // _estimate_network_bytes(compatible_specs))
        for start in range(0, len(indices), stack_size):
            yield indices[start : start + stack_size]


def _make_stack_key(spec: NetworkSpec, unit_index: int) -> Hashable:
    if spec.config.device != "cpu":
        return spec.config
    # On a CPU padding costs time, and rounding must not depend on the other units of a batch.
    return spec.config, unit_index, spec.hidden, spec.epochs


def _get_memory_limit(device: str) -> int:
    """Return the number of bytes that one stack may use."""
    if torch.device(device).type != "cuda":
        return MAX_CPU_STACK_BYTES
    free_bytes, _ = torch.cuda.mem_get_info(device)
    cached_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(GPU_MEMORY_FRACTION * (free_bytes + cached_bytes))


def _estimate_network_bytes(specs: list[NetworkSpec]) -> int:
    """Estimate the peak memory per network, after padding to the largest of `specs`."""
    config = specs[0].config
    layer_sizes = np.max([spec.layer_sizes for spec in specs], axis=0).tolist()
    n_rows = max(len(spec.inputs.X) + len(spec.inputs.X_test) for spec in specs)
    n_loss_features = max(spec.loss_features.shape[1] for spec in specs)

    # The weights, their average, the gradient, the update and two moments.
    float32_count = 6 * sum(n_inputs * n_outputs for n_inputs, n_outputs in pairwise(layer_sizes))
    # The data and the activations.
    float32_count += n_rows * (sum(layer_sizes) + n_loss_features)
    # Sinkhorn iterations in the log domain hold pairwise terms for two measures per class.
    float64_count = 0
    if config.loss.needs_features:
        float64_count = 6 * config.n_classes * config.batch_size**2
    return 4 * float32_count + 8 * float64_count
