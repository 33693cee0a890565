"""The inner-fold scores of a search's candidates, and their calibrated losses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.model_selection.calibration import Calibration, fit_calibrations
from harness.plugin_api.classifier import Params
from harness.plugin_api.estimator_utils import Scores, validate_class_scores

LOSS_DECIMALS = 9  # Losses that differ by rounding error tie.


@dataclass(frozen=True)
class ValidationTargets:
    """The class indices and the weights of one inner fold's held-out rows."""

    y: np.ndarray
    sample_weight: np.ndarray


@dataclass(frozen=True)
class ScoreRequest:
    """Asks for the raw scores of each of the `candidates` on each of the inner folds named."""

    candidates: list[Params]
    fold_indices: range


class CandidateScores:
    """A table of raw scores by candidate and inner fold, so that nothing is fitted twice.

    Parameters
    ----------
    targets : sequence of ValidationTargets
        One per inner fold.
    class_count : int
    """

    def __init__(self, targets: Sequence[ValidationTargets], class_count: int) -> None:
        self._targets = targets
        self._class_count = class_count
        self._scores: dict[str, list[np.ndarray]] = {}
        self._calibrations: dict[tuple[str, int], Calibration] = {}
        self._losses: dict[tuple[str, int], float] = {}

    def __len__(self) -> int:
        return len(self._scores)

    def list_requests(self, candidates: list[Params], fold_count: int) -> list[ScoreRequest]:
        """Return the requests for what `candidates` lack on the first `fold_count` folds."""
        candidates_by_start = defaultdict(list)
        for key, params in {repr(params): params for params in candidates}.items():
            scored_fold_count = len(self._scores.get(key, ()))
            if scored_fold_count < fold_count:
                candidates_by_start[scored_fold_count].append(params)
        return [
            ScoreRequest(group, range(start, fold_count))
            for start, group in candidates_by_start.items()
        ]

    def add_scores(self, request: ScoreRequest, scores: Scores) -> None:
        """Add `scores[candidate][fold]`, the answer to `request`."""
        for params, fold_scores in zip(request.candidates, scores, strict=True):
            stored_scores = self._scores.setdefault(repr(params), [])
            for fold_index, raw_scores in zip(request.fold_indices, fold_scores, strict=True):
                row_count = len(self._targets[fold_index].y)
                stored_scores.append(
                    validate_class_scores(raw_scores, row_count, self._class_count)
                )

    def calibrate(self, candidates: list[Params], fold_count: int) -> None:
        """Calibrate `candidates` together on the first `fold_count` folds."""
        keys = dict.fromkeys(repr(params) for params in candidates)
        new_keys = [key for key in keys if (key, fold_count) not in self._losses]
        if not new_keys:
            return
        targets = self._targets[:fold_count]
        y = np.concatenate([target.y for target in targets])
        sample_weight = np.concatenate([target.sample_weight for target in targets])
        scores = np.array([np.concatenate(self._scores[key][:fold_count]) for key in new_keys])
        calibrations, losses = fit_calibrations(scores, y, sample_weight)
        for key, calibration, loss in zip(new_keys, calibrations, losses):
            self._calibrations[key, fold_count] = calibration
            self._losses[key, fold_count] = round(float(loss), LOSS_DECIMALS)

    def find_best(self, candidates: list[Params], fold_count: int) -> tuple[float, int]:
        """Return the lowest loss among calibrated `candidates`, and its index."""
        losses = [self._losses[repr(params), fold_count] for params in candidates]
        return min(losses), int(np.argmin(losses))

    def get_calibration(self, params: Params) -> Calibration:
        """Return a candidate's calibration on all the folds."""
        return self._calibrations[repr(params), len(self._targets)]

    def get_pooled_scores(self, params: Params) -> np.ndarray:
        """Return a candidate's out-of-fold raw scores, of shape (n_samples, n_classes)."""
        return np.concatenate(self._scores[repr(params)])
