"""The power, false alarms and coverage of the harness's tests, on simulated cohorts.

Ten ridge classifiers share 20 columns and have five of their own; the first one's are stronger.
The splits, calibration, metrics and tests are the harness's. Run it with
`python -m benchmarks.bench_statistical_power`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from harness.evaluation.decision_rules import apply_decision_rule
from harness.metrics import best_set, bootstrap
from harness.metrics.classification import (
    compute_auc,
    compute_balanced_accuracy,
    compute_balanced_log_loss,
)
from harness.metrics.statistical_tests import (
    ALPHA,
    TOLERANCE,
    Estimate,
    adjust_holm,
    compute_corrected_t_test,
)
from harness.model_selection.calibration import fit_calibrations
from harness.model_selection.splits import Split, make_column_splits, make_repeated_splits

COHORT_COUNT = 300
VARIANT_COHORT_COUNT = 200
SHARED_COLUMN_COUNT = 20
OWN_COLUMN_COUNT = 5
FOLD_COUNT = 5
REPEAT_COUNT = 4
POPULATION_SIZE = 2000
METRIC_BOUNDS = {"balanced accuracy": (0, 1), "AUC": (0, 1), "log loss": (0, np.inf)}


@dataclass(frozen=True)
class Scenario:
    """A population, and the classifiers that are trained on a cohort from it.

    Attributes
    ----------
    class_sizes : tuple of int
    shared_effect, own_effect, leader_effect : float
        The distance between adjacent classes, in SDs, in each shared column, in each of a
        classifier's own columns, and in each of the first classifier's.
    ridge : float
        The penalty per training subject.
    subsample : float
        The share of the training subjects, drawn anew for each fit, that a classifier uses.
    classifier_count : int
    """

    class_sizes: tuple[int, ...] = (180, 120)
    shared_effect: float = 0.25
    own_effect: float = 0.2
    leader_effect: float = 0.2
    ridge: float = 0.3
    subsample: float = 1.0
    classifier_count: int = 10


BASE = Scenario()
# The effects give these leads in balanced accuracy on new subjects, after training on 240.
POWER_SCENARIOS = {
    "equal": BASE,
    "0.045 worse": replace(BASE, leader_effect=0.418),
    "0.08 worse": replace(BASE, leader_effect=0.555),
}
STRONG = replace(BASE, shared_effect=0.4)
STRONG_SCENARIOS = {
    "equal": STRONG,
    "0.045 worse": replace(STRONG, leader_effect=0.56),
    "0.08 worse": replace(STRONG, leader_effect=0.785),
}
NULL_SCENARIOS = {
    "60 subjects": replace(BASE, class_sizes=(36, 24)),
    "8 cases in 100": replace(BASE, class_sizes=(92, 8)),
    "three classes": replace(BASE, class_sizes=(120, 105, 75)),
    "unstable learners": replace(BASE, ridge=1e-3, subsample=0.3),
}
PAIR = replace(BASE, class_sizes=(60, 40), classifier_count=2)
NOISE_PAIR = replace(PAIR, shared_effect=0, own_effect=0, leader_effect=0)
SITE_SCENARIOS = {
    "2 sites, no signal": (NOISE_PAIR, 2),
    "2 sites, no signal, 40 subjects": (replace(NOISE_PAIR, class_sizes=(20, 20)), 2),
    "2 sites": (PAIR, 2),
    "2 sites, 300 subjects": (replace(PAIR, class_sizes=(180, 120)), 2),
    "2 sites, 8 cases in 100": (replace(PAIR, class_sizes=(92, 8)), 2),
    "2 sites, nearly separable": (replace(PAIR, shared_effect=1.0), 2),
    "4 sites": (PAIR, 4),
    "12 sites, 300 subjects": (replace(PAIR, class_sizes=(180, 120)), 12),
}


def simulate_cohort(
    scenario: Scenario, class_sizes: Sequence[int], generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return X of shape (n_classifiers, n_samples, n_columns), and y of shape (n_samples,)."""
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    count = scenario.classifier_count
    shared = generator.normal(
        scenario.shared_effect * y[:, None], size=(len(y), SHARED_COLUMN_COUNT)
    )
    effects = np.array([scenario.leader_effect] + [scenario.own_effect] * (count - 1))
    own = generator.normal(
        effects[:, None, None] * y[:, None], size=(count, len(y), OWN_COLUMN_COUNT)
    )
    return np.concatenate([np.broadcast_to(shared, (count, *shared.shape)), own], axis=2), y


class RidgeClassifiers:
    """Every classifier of a scenario, calibrated on its leave-one-out scores."""

    def __init__(
        self, scenario: Scenario, X: np.ndarray, y: np.ndarray, generator: np.random.Generator
    ) -> None:
        is_used = generator.random((len(X), len(y), 1)) < scenario.subsample
        targets = np.eye(y.max() + 1)[y]
        self.priors = targets.mean(axis=0)
        targets = targets - self.priors
        self.center = X.mean(axis=1, keepdims=True)
        centered = X - self.center
        used = centered * is_used
        gram = used.transpose(0, 2, 1) @ used + scenario.ridge * len(y) * np.eye(X.shape[2])
        projection = used @ np.linalg.inv(gram)
        self.coefficients = projection.transpose(0, 2, 1) @ targets
        leverage = (projection * used).sum(axis=2, keepdims=True)
        out_of_sample = (centered @ self.coefficients - leverage * targets) / (1 - leverage)
        self.calibrations, _ = fit_calibrations(out_of_sample, y, np.ones(len(y)))

    def score(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
        """Return scores of shape (n_classifiers, n_metrics), then any resamples of the weights."""
        rows = []
        for calibration, scores in zip(self.calibrations, (X - self.center) @ self.coefficients):
            y_prob = calibration.compute_probabilities(scores)
            y_pred = apply_decision_rule(y_prob, calibration.priors, "balanced")
            arguments = (y, y_pred, y_prob, sample_weight)
            loss = compute_balanced_log_loss(*arguments, self.priors)
            rows.append([compute_balanced_accuracy(*arguments), compute_auc(*arguments), loss])
        return np.array(rows)


def cross_validate(scenario: Scenario, seed: int) -> np.ndarray:
    """Return one cohort's scores, of shape (n_metrics, n_classifiers, n_splits)."""
    generator = np.random.default_rng(seed)
    X, y = simulate_cohort(scenario, scenario.class_sizes, generator)
    scores = []
    for split in make_repeated_splits(y, np.arange(len(y)), FOLD_COUNT, REPEAT_COUNT, seed):
        models = RidgeClassifiers(scenario, X[:, split.train], y[split.train], generator)
        scores.append(models.score(X[:, split.test], y[split.test], np.ones(len(split.test))))
    return np.array(scores).T


def estimate_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Return the corrected test of two classifiers' scores by split."""
    return compute_corrected_t_test(first - second, 1 / (FOLD_COUNT - 1))


def find_ruled_out(losses: np.ndarray, scenario: Scenario) -> np.ndarray:
    """Return which rows of `losses`, of shape (n_classifiers, n_splits), are ruled out."""
    smallest_class_size = min(scenario.class_sizes)
    return (
        best_set.compute_best_set_p_values(list(losses), estimate_difference, smallest_class_size)
        < ALPHA
    )


def compute_holm_detection_rate(accuracies: np.ndarray) -> float:
    """Return the share of rivals that the first classifier beats, with Holm over all pairs."""
    tests = [estimate_difference(*pair) for pair in combinations(accuracies, 2)]
    is_significant = adjust_holm(np.array([test.p for test in tests])) < ALPHA
    is_ahead = np.array([test.mean > 0 for test in tests])
    return (is_significant & is_ahead)[: len(accuracies) - 1].mean()


def compute_detectable_accuracy(losses: np.ndarray, scenario: Scenario) -> float:
    """Return the smallest detectable difference that the findings would state."""
    winner, *others = losses[losses.mean(axis=1).argsort()]
    margins = [estimate_difference(other, winner) for other in others]
    detectable_loss = best_set.compute_detectable_difference(margins, min(scenario.class_sizes))
    return best_set.convert_loss_to_accuracy(
        detectable_loss, winner.mean(), len(scenario.class_sizes)
    )


def measure_power(scenario: Scenario, cohort_count: int) -> pd.Series:
    """Return how often a classifier other than the first is ruled out, and related means."""
    rows = []
    for seed in range(cohort_count):
        accuracies, aucs, losses = cross_validate(scenario, seed)
        is_ruled_out = find_ruled_out(losses, scenario)
        rows.append(
            {
                "accuracy": accuracies[1:].mean(),
                "lead": accuracies[0].mean() - accuracies[1:].mean(),
                "Holm, accuracy": compute_holm_detection_rate(accuracies),
                "set, accuracy": find_ruled_out(-accuracies, scenario)[1:].mean(),
                "set, AUC": find_ruled_out(-aucs, scenario)[1:].mean(),
                "set, log loss": is_ruled_out[1:].mean(),
                "first ruled out": is_ruled_out[0],
                "stated detectable": compute_detectable_accuracy(losses, scenario),
            }
        )
    return pd.DataFrame(rows).mean()


def hold_out_sites(
    scenario: Scenario, site_count: int, seed: int
) -> tuple[dict[str, list[Estimate]], np.ndarray]:
    """Hold out each site of one cohort in turn.

    Returns
    -------
    estimates : dict
        For each metric, the first classifier's score and its difference from the second's.
    population_scores : ndarray of shape (n_metrics,)
        The mean score of the first classifier's fitted models on new subjects.
    """
    generator = np.random.default_rng(seed)
    X, y = simulate_cohort(scenario, scenario.class_sizes, generator)
    class_count = len(scenario.class_sizes)
    population = simulate_cohort(
        scenario, [POPULATION_SIZE // class_count] * class_count, generator
    )
    subjects = np.arange(len(y))
    sites = subjects % site_count
    resamples = bootstrap.draw_resamples(subjects, sites * class_count + y, seed)
    weights = np.vstack([np.ones(len(y)), resamples.counts * resamples.scales])

    splits: list[Split] = make_column_splits(y, subjects, sites.astype(str))
    held_out_scores, population_scores = [], []
    for split in splits:
        models = RidgeClassifiers(scenario, X[:, split.train], y[split.train], generator)
        held_out_scores.append(
            models.score(X[:, split.test], y[split.test], weights[:, split.test])
        )
        population_scores.append(models.score(*population, np.ones(POPULATION_SIZE)))

    class_sizes = [bootstrap.count_clusters_by_class(split.test, y[split.test]) for split in splits]
    test_share = 1 / (site_count - 1)
    scores_by_metric = np.array(held_out_scores).transpose(2, 1, 0, 3)
    estimates = {}
    for (name, bounds), (first, second) in zip(METRIC_BOUNDS.items(), scores_by_metric):
        estimates[name] = [
            bootstrap.compute_bootstrap_test(
                values[:, 0], values[:, 1:], class_sizes, test_share, bounds
            )
            for values in (first, first - second)
        ]
    return estimates, np.mean(population_scores, axis=0)[0]


def measure_coverage(scenario: Scenario, site_count: int, cohort_count: int) -> pd.Series:
    """Return how often 95% intervals hold each of three true values.

    They are the score of the fitted models on new subjects, the mean of that score over cohorts,
    and the difference of zero between two equally good methods.
    """
    cohorts = [hold_out_sites(scenario, site_count, seed) for seed in range(cohort_count)]
    population_scores = np.array([scores for _, scores in cohorts])
    coverage = {}
    for name, true_scores in zip(METRIC_BOUNDS, population_scores.T):
        scores, differences = zip(*(estimates[name] for estimates, _ in cohorts))
        low, high = np.array([(score.ci_low, score.ci_high) for score in scores]).T
        for target, expected in (("models", true_scores), ("method", true_scores.mean())):
            coverage[name, target] = np.mean(
                (low - TOLERANCE <= expected) & (expected <= high + TOLERANCE)
            )
        coverage[name, "difference"] = np.mean([not test.p < ALPHA for test in differences])
    return pd.Series(coverage)


def print_table(title: str, rows: dict[str, pd.Series]) -> None:
    """Print one row for each scenario."""
    print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(float_format='{:.3f}'.format)}", flush=True)


def main() -> None:
    """Print the tables of docs/statistics.md."""
    for title, scenarios, cohort_count in (
        ("Power at a balanced accuracy of 0.7", POWER_SCENARIOS, COHORT_COUNT),
        ("Power at a balanced accuracy of 0.8", STRONG_SCENARIOS, VARIANT_COHORT_COUNT),
        ("False alarms", NULL_SCENARIOS, VARIANT_COHORT_COUNT),
    ):
        rows = {name: measure_power(scenario, cohort_count) for name, scenario in scenarios.items()}
        print_table(f"{title}: the share ruled out, in {cohort_count} cohorts", rows)
    rows = {name: measure_coverage(*case, COHORT_COUNT) for name, case in SITE_SCENARIOS.items()}
    print_table(f"Coverage with --split-column, in {COHORT_COUNT} cohorts", rows)


if __name__ == "__main__":
    main()
