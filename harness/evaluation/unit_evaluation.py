"""The stages of one unit. Its result is a function of the data, the settings and its identity."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from harness.evaluation.decision_rules import apply_decision_rule
from harness.evaluation.model import CalibratedEstimator
from harness.evaluation.records import Predictions, ShapValues, UnitResult
from harness.evaluation.shap_values import MAX_SHAP_COLUMNS, explain_fold
from harness.evaluation.stored_params import build_refit_spec, convert_to_json
from harness.evaluation.task_data import prepare_fold
from harness.evaluation.unit_spec import UnitSpec
from harness.model_selection.candidate_scores import ScoreRequest, ValidationTargets
from harness.model_selection.search import HyperparameterSearch
from harness.model_selection.splits import compute_subject_weights, make_inner_splits
from harness.plugin_api.classifier import Fold, Shape
from harness.plugin_api.estimator_utils import (
    Scores,
    build_estimator,
    fit_estimator,
    score_candidates,
)

MAX_WARNINGS = 10


class UnitEvaluation:
    """The state of a unit while it is computed.

    The stages are `start_search`; `score_request` while `request` is not None; `prepare_refit`;
    `refit`; and `finish`. A batched call can stand in for `score_request` and for `refit`.

    Attributes
    ----------
    request : ScoreRequest or None
        What the search needs next.
    seconds : float
        CPU time so far.
    warnings : set of str
    error : BaseException or None
        What ended the evaluation.
    """

    def __init__(self, spec: UnitSpec, device: str) -> None:
        self.spec = spec
        self.device = device
        self.request: ScoreRequest | None = None
        self.seconds = 0.0
        self.warnings: set[str] = set()
        self.error: BaseException | None = None

    def start_search(self) -> None:
        """Preprocess the inner folds, and get the search's first request."""
        spec, data = self.spec, self.spec.data
        splits = make_inner_splits(spec.split, data.y, data.clusters, spec.split_seed)
        self._inner_rows = np.concatenate([split.test for split in splits])
        self._inner_folds = []
        targets = []
        for split in splits:
            fold, _ = prepare_fold(data, split, spec.classifier, spec.split_seed)
            self._inner_folds.append(fold)
            sample_weight = compute_subject_weights(data.subjects[split.test])
            targets.append(ValidationTargets(data.y[split.test], sample_weight))
        shape = _measure_shape(self._inner_folds, len(data.classes))
        # How many columns selection leaves is not known when the study is planned.
        skip_reason = spec.classifier.get_skip_reason(shape)
        if skip_reason is not None:
            raise ValueError(skip_reason)
        self._search = HyperparameterSearch(
            spec.classifier, shape, targets, spec.settings.trials, spec.seed
        )
        self.request = self._search.ask()

    def build_request_arguments(self) -> tuple[list[Any], list[Fold]]:
        """Return the estimators and the folds of `request`, for `Classifier.batch_path`."""
        assert self.request is not None
        estimators = [
            build_estimator(self.spec.classifier, params, self.spec.seed, self.device)
            for params in self.request.candidates
        ]
        return estimators, [self._inner_folds[index] for index in self.request.fold_indices]

    def score_request(self) -> None:
        """Fit and score the candidates of `request`."""
        assert self.request is not None
        folds = [self._inner_folds[index] for index in self.request.fold_indices]
        scores = score_candidates(
            self.spec.classifier, self.request.candidates, folds, self.spec.seed, self.device
        )
        self.answer_request(scores)

    def answer_request(self, scores: Scores) -> None:
        """Give the search the scores of `request`, and get its next one."""
        self._search.tell(scores)
        self.request = self._search.ask()

    def prepare_refit(self) -> None:
        """Preprocess the outer fold, and build the estimator of the best candidate."""
        spec = self.spec
        self._best = self._search.get_best_result()
        self._inner_folds.clear()
        self._split = spec.split
        if spec.key.is_final:
            # A final model is refitted on the CPU on demand, and must reproduce these predictions.
            self._split = replace(spec.split, test=spec.split.train)
            self.device = "cpu"
        self.fold, self._preprocessor = prepare_fold(
            spec.data, self._split, spec.classifier, spec.split_seed
        )
        self._params = {**spec.classifier.refit, **self._best.params}
        self.estimator = build_estimator(spec.classifier, self._params, spec.seed, self.device)

    def refit(self) -> None:
        """Fit the best candidate on the outer training rows."""
        fit_estimator(self.estimator, self.fold)

    def finish(self) -> None:
        """Predict and explain the held-out rows."""
        spec = self.spec
        model = CalibratedEstimator(self.estimator, self._best.calibration, spec.settings.decision)
        y_pred, y_prob = model.classify(self.fold.X_test, self.fold.test_inputs)
        rows = self._split.test
        self._predictions = Predictions(rows, spec.data.y[rows], y_pred, y_prob)
        explain_start = time.process_time()
        self._shap = self._explain(model)
        self._explain_seconds = time.process_time() - explain_start

    def get_result(self) -> UnitResult:
        """Return the result of the finished evaluation."""
        spec, best = self.spec, self._best
        inner_y_prob = best.calibration.compute_probabilities(best.scores)
        inner_y_pred = apply_decision_rule(
            inner_y_prob, best.calibration.priors, spec.settings.decision
        )
        inner_y_true = spec.data.y[self._inner_rows]
        return UnitResult(
            key=spec.key,
            predictions=self._predictions,
            inner_predictions=Predictions(
                self._inner_rows, inner_y_true, inner_y_pred, inner_y_prob
            ),
            calibration=best.calibration,
            inner_loss=best.loss,
            train_subject_count=len(np.unique(spec.data.subjects[spec.split.train])),
            params=convert_to_json(self._params),
            params_at_bounds=best.params_at_bounds,
            refit_spec=build_refit_spec(self._params, spec.seed, best.trial),
            selected_features=self._get_selected_features(),
            shap=self._shap,
            explain_requested=spec.explain,
            trials=spec.settings.trials,
            candidates=best.candidate_count,
            seconds=self.seconds - self._explain_seconds,
            explain_seconds=self._explain_seconds,
            device=self.device,
            warnings=sorted(self.warnings)[:MAX_WARNINGS],
        )

    def _get_selected_features(self) -> np.ndarray | None:
        feature_spec = self.spec.data.feature_spec
        source_indices = self._preprocessor.source_indices_
        if source_indices is None or not (feature_spec.select or feature_spec.panel_size):
            return None
        return np.unique(source_indices)

    def _explain(self, model: CalibratedEstimator) -> ShapValues | None:
        source_indices = self._preprocessor.source_indices_
        if not self.spec.explain or source_indices is None:
            return None
        if len(source_indices) > MAX_SHAP_COLUMNS:
            return None
        shap_values = explain_fold(
            model.compute_probabilities,
            self.fold,
            self._predictions.y_true,
            source_indices,
            self.spec.data.rows.X.shape[1],
            self.spec.split_seed,
        )
        return replace(shap_values, rows=self._split.test[shap_values.rows])


def _measure_shape(folds: list[Fold], class_count: int) -> Shape:
    return Shape(
        rows=min(int((fold.y >= 0).sum()) for fold in folds),
        columns=min(fold.X.shape[1] for fold in folds),
        classes=class_count,
        modalities={name: len(columns) for name, columns in folds[0].modalities.items()},
        unlabeled=int((folds[0].y < 0).sum()),
    )
