"""`--validate`: score the stored external cohorts with the final models."""

from rich.console import Console

from harness.results.results import Results
from harness.results.validation.cohorts import describe_failures
from harness.storage.results_store import ResultsStore
from harness.storage.validation_store import (
    CohortPredictions,
    read_cohort_predictions,
    read_external_cohorts,
    write_cohort_predictions,
)
from harness.study.cohort_scoring import predict_targets, select_targets
from harness.study.jobs import BACKENDS
from harness.study.plan import Plan


def score_validations(
    store: ResultsStore, results: Results, plan: Plan, console: Console
) -> list[str]:
    """Store the predictions that the study's external cohorts lack, and return what failed."""
    cohorts = read_external_cohorts(store)
    if not cohorts:
        return []
    final_units = results.final_units
    stored = [read_cohort_predictions(store, item, final_units).predictions for item in cohorts]
    selections = [
        select_targets(results, plan.registry, item.cohort, store.settings) for item in cohorts
    ]
    pending = [
        {key: target for key, target in targets.items() if key not in predictions}
        for (targets, _), predictions in zip(selections, stored)
    ]
    model_count = len({key for targets in pending for key in targets})
    if model_count > 0:
        console.print(f"{model_count:,} final models to refit for the external cohorts.")
    backend = BACKENDS[plan.settings.backend]
    # On a cluster, only the results directory is known to be shared with the workers.
    temporary_root = store.output.temporary_directory
    outcomes = predict_targets(
        results, plan.registry, pending, backend, plan.settings, temporary_root
    )

    problems = []
    for external, (_, notes), predictions, new in zip(cohorts, selections, stored, outcomes):
        scored = CohortPredictions(predictions | new.predictions, new.failures, notes)
        write_cohort_predictions(store, external, final_units, scored)
        for text in describe_failures(new.failures):
            problems.append(f"External cohort {external.name}: {text}")
    return problems
