"""Evaluate units of one classifier in lockstep, so that their fits can be batched."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import sklearn

from harness.evaluation.records import UnitResult
from harness.evaluation.unit_evaluation import UnitEvaluation
from harness.evaluation.unit_spec import UnitSpec
from harness.utils.random import use_global_seed

MAX_WARNING_LENGTH = 200


def evaluate_units(specs: Sequence[UnitSpec], device: str = "cpu") -> Iterator[UnitResult]:
    """Tune, calibrate, refit and predict, and yield each unit's result.

    A unit that raises does not affect the others. The first such error is raised again after the
    other units have been yielded.

    Parameters
    ----------
    specs : sequence of UnitSpec
        Units of one classifier.
    device : {"cpu", "cuda"}
    """
    evaluations = [UnitEvaluation(spec, device) for spec in specs]
    _run_each(evaluations, UnitEvaluation.start_search)
    # scikit-learn's checks take a third of a small forest's time. The refit still makes them.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        while searching := _select_searching(evaluations):
            _score_requests(searching)
    _run_each(evaluations, UnitEvaluation.prepare_refit)
    _refit([evaluation for evaluation in evaluations if evaluation.error is None])
    for evaluation in evaluations:
        _run_each([evaluation], UnitEvaluation.finish)
        if evaluation.error is None:
            yield evaluation.get_result()
    for evaluation in evaluations:
        if evaluation.error is not None:
            raise evaluation.error


def _select_searching(evaluations: list[UnitEvaluation]) -> list[UnitEvaluation]:
    return [item for item in evaluations if item.error is None and item.request is not None]


def _score_requests(evaluations: list[UnitEvaluation]) -> None:
    batch_path = evaluations[0].spec.classifier.batch_path
    if batch_path is None or len(evaluations) == 1:
        _run_each(evaluations, UnitEvaluation.score_request)
        return
    try:
        with _record_time_and_warnings(evaluations):
            requests = [evaluation.build_request_arguments() for evaluation in evaluations]
            scored_evaluations = list(zip(evaluations, batch_path(requests), strict=True))
    except Exception as error:
        _note_batch_error(evaluations, error)
        _run_each(evaluations, UnitEvaluation.score_request)
        return
    for evaluation, scores in scored_evaluations:
        _run_each([evaluation], partial(UnitEvaluation.answer_request, scores=scores))


def _refit(evaluations: list[UnitEvaluation]) -> None:
    # A final model is fitted alone, as it will be when it is refitted on demand.
    batch = [evaluation for evaluation in evaluations if not evaluation.spec.key.is_final]
    batch_fit = batch[0].spec.classifier.batch_fit if len(batch) > 1 else None
    if batch_fit is not None:
        try:
            with _record_time_and_warnings(batch):
                batch_fit([item.estimator for item in batch], [item.fold for item in batch])
        except Exception as error:
            _note_batch_error(batch, error)
        else:
            evaluations = [item for item in evaluations if item.spec.key.is_final]
    _run_each(evaluations, UnitEvaluation.refit)


def _note_batch_error(evaluations: list[UnitEvaluation], error: Exception) -> None:
    message = f"A batched fit failed, and its units were fitted singly: {error!r}"
    for evaluation in evaluations:
        evaluation.warnings.add(message[:MAX_WARNING_LENGTH])


def _run_each(evaluations: list[UnitEvaluation], stage: Callable[[UnitEvaluation], None]) -> None:
    """Run a stage of each evaluation that has not failed, and keep any error with it."""
    for evaluation in evaluations:
        if evaluation.error is not None:
            continue
        try:
            with _record_time_and_warnings([evaluation]), use_global_seed(evaluation.spec.seed):
                stage(evaluation)
        except (Exception, SystemExit) as error:
            evaluation.error = error


@contextmanager
def _record_time_and_warnings(evaluations: list[UnitEvaluation]) -> Iterator[None]:
    """Divide the CPU time among `evaluations`, and give them the warnings instead of printing."""
    start = time.process_time()
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("default")
        warnings.simplefilter("ignore", PendingDeprecationWarning)
        yield
    seconds = time.process_time() - start
    messages = {
        f"{warning.category.__name__}: {str(warning.message).strip()[:MAX_WARNING_LENGTH]}"
        for warning in caught_warnings
    }
    for evaluation in evaluations:
        evaluation.seconds += seconds / len(evaluations)
        evaluation.warnings |= messages
