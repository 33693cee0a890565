"""The hyperparameter search. It asks for scores and is told them, and fits nothing itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import optuna
from optuna.trial import TrialState

from harness.model_selection.calibration import Calibration
from harness.model_selection.candidate_scores import (
    CandidateScores,
    ScoreRequest,
    ValidationTargets,
)
from harness.model_selection.trials import TrialRecord, find_params_at_bounds, record_trial
from harness.plugin_api.classifier import Classifier, Params, Shape
from harness.plugin_api.estimator_utils import Scores

TRIALS_PER_BATCH = 9  # Fixed, because the batch size changes which trials TPE proposes.
SURVIVING_SHARE = 1 / 3


@dataclass(frozen=True)
class SearchResult:
    """The best candidate of a search.

    Attributes
    ----------
    params : dict
    calibration : Calibration
    loss : float
        The class-balanced log loss on the inner folds.
    scores : ndarray of shape (n_samples, n_classes)
        The out-of-fold raw scores.
    candidate_count : int
        Distinct parameter sets that the search scored.
    trial : TrialRecord, optional
    params_at_bounds : dict
    """

    params: Params
    calibration: Calibration
    loss: float
    scores: np.ndarray
    candidate_count: int
    trial: TrialRecord | None = None
    params_at_bounds: dict[str, str] = field(default_factory=dict)


class HyperparameterSearch:
    """A TPE search in batches, pruned after the first inner fold.

    Call `ask` and `tell` in turn until `ask` returns None, and then `get_best_result`.

    Parameters
    ----------
    classifier : Classifier
    shape : Shape
    targets : sequence of ValidationTargets
        One per inner fold.
    trial_count : int
        With 0, the only candidate is the classifier's defaults.
    seed : int
    """

    def __init__(
        self,
        classifier: Classifier,
        shape: Shape,
        targets: Sequence[ValidationTargets],
        trial_count: int,
        seed: int,
    ) -> None:
        self._classifier = classifier
        self._shape = shape
        self._fold_count = len(targets)
        self._scores = CandidateScores(targets, shape.classes)
        self._first_fold_losses: dict[str, float] = {}
        self._best_trial: optuna.Trial | None = None
        self._best_path: list[Params] = [{}]
        self._best_loss = math.inf
        self._pending_request: ScoreRequest | None = None
        if trial_count == 0:
            self._requests = self._score(self._best_path, self._fold_count)
        else:
            self._requests = self._run_trials(trial_count, seed)

    def ask(self) -> ScoreRequest | None:
        """Return the scores that the search needs next, or None if it has finished."""
        if self._pending_request is None:
            self._pending_request = next(self._requests, None)
        return self._pending_request

    def tell(self, scores: Scores) -> None:
        """Answer the request of `ask` with the raw `scores[candidate][fold]`."""
        if self._pending_request is None:
            raise RuntimeError("tell() was called without a pending request from ask().")
        self._scores.add_scores(self._pending_request, scores)
        self._pending_request = None

    def get_best_result(self) -> SearchResult:
        """Return the best candidate of the finished search."""
        loss, path_index = self._scores.find_best(self._best_path, self._fold_count)
        params = self._best_path[path_index]
        trial_record = None
        params_at_bounds = {}
        if self._best_trial is not None:
            trial_record = record_trial(self._best_trial, path_index, self._shape)
            params_at_bounds = find_params_at_bounds(
                self._classifier, self._best_trial, self._best_path, path_index
            )
        return SearchResult(
            params=params,
            calibration=self._scores.get_calibration(params),
            loss=loss,
            scores=self._scores.get_pooled_scores(params),
            candidate_count=len(self._scores),
            trial=trial_record,
            params_at_bounds=params_at_bounds,
        )

    def _score(self, candidates: list[Params], fold_count: int) -> Iterator[ScoreRequest]:
        yield from self._scores.list_requests(candidates, fold_count)
        self._scores.calibrate(candidates, fold_count)

    def _run_trials(self, trial_count: int, seed: int) -> Iterator[ScoreRequest]:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(n_startup_trials=TRIALS_PER_BATCH, seed=seed)
        study = optuna.create_study(sampler=sampler)
        for start in range(0, trial_count, TRIALS_PER_BATCH):
            batch_size = min(TRIALS_PER_BATCH, trial_count - start)
            yield from self._run_batch(study, batch_size)

    def _run_batch(self, study: optuna.Study, batch_size: int) -> Iterator[ScoreRequest]:
        trials = [study.ask() for _ in range(batch_size)]
        paths = [self._classifier.suggest(trial, self._shape) for trial in trials]
        yield from self._score([params for path in paths for params in path], 1)
        for path in paths:
            self._first_fold_losses[repr(path)], _ = self._scores.find_best(path, 1)

        ranking = sorted(self._first_fold_losses, key=self._first_fold_losses.__getitem__)
        survivors = set(ranking[: math.ceil(SURVIVING_SHARE * len(ranking))])
        candidates = [params for path in paths if repr(path) in survivors for params in path]
        yield from self._score(candidates, self._fold_count)

        for trial, path in zip(trials, paths):
            if repr(path) not in survivors:
                trial.report(self._first_fold_losses[repr(path)], step=0)
                study.tell(trial, state=TrialState.PRUNED)
                continue
            loss, _ = self._scores.find_best(path, self._fold_count)
            study.tell(trial, loss)
            if loss < self._best_loss:
                self._best_loss = loss
                self._best_trial = trial
                self._best_path = path
