"""How often the 95% intervals of subgroups cover the true scores of cross-validated models."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from benchmarks.utils import print_table
from harness import Predictions
from harness.model_selection.splits import make_repeated_splits
from harness.results.subgroups import SUBGROUP_METRICS, score_subgroup

COLUMN_COUNT = 10
STUDY_COUNT = 1000
SUBGROUP_SHARES = (0.15, 0.5, 0.9)


class Scenario(NamedTuple):
    """A Gaussian cohort. `separation` is the distance between the class means."""

    subject_count: int
    prevalence: float
    separation: float
    visit_count: int = 1
    family_size: int = 1


SCENARIOS = [
    *(Scenario(100, 0.5, separation) for separation in (0.0, 1.2, 3.0)),
    *(Scenario(300, 0.2, separation) for separation in (0.0, 1.2, 3.0)),
    Scenario(150, 0.4, 1.5, visit_count=3),
    Scenario(300, 0.4, 1.5, family_size=3),
]


def simulate_cohort(scenario, generator):
    """Return X, y and the clusters. Families, subjects and visits each add to a unit variance."""
    rows = np.arange(scenario.subject_count * scenario.visit_count)
    subjects = rows // scenario.visit_count
    clusters = subjects // scenario.family_size
    y = (clusters < scenario.prevalence * (clusters[-1] + 1)).astype(int)
    X = np.zeros((len(rows), COLUMN_COUNT))
    for indices, variance in ((clusters, 0.5), (subjects, 0.3), (rows, 0.2)):
        X += generator.normal(0, variance**0.5, X.shape)[indices]
    X[:, 0] += scenario.separation * y
    return X, y, clusters


def cross_validate(X, y, splits, separation):
    """Return a nearest-mean rule's held-out predictions, and its scores in new subjects."""
    parts = []
    true_scores = []
    for split in splits:
        means = np.array([X[split.train[y[split.train] == label]].mean(axis=0) for label in (0, 1)])
        direction = (means[1] - means[0]) / np.linalg.norm(means[1] - means[0])
        threshold = means.mean(axis=0) @ direction
        scores = X[split.test] @ direction - threshold
        y_prob = expit(np.column_stack([-scores, scores]))
        parts.append(Predictions(split.test, y[split.test], y_prob.argmax(axis=1), y_prob))
        distance = separation * direction[0]
        recalls = ndtr([threshold, distance - threshold])
        true_scores.append([recalls.mean(), ndtr(distance / 2**0.5)])
    return Predictions.concatenate(parts), np.mean(true_scores, axis=0)


def measure_coverage(scenario, study_count=STUDY_COUNT, repeat_count=4):
    """Return the coverage, of shape (n_shares, n_metrics), among the intervals that exist."""
    generator = np.random.default_rng(0)
    is_covered = np.full((study_count, len(SUBGROUP_SHARES), len(SUBGROUP_METRICS)), np.nan)
    for study_index in range(study_count):
        X, y, clusters = simulate_cohort(scenario, generator)
        splits = make_repeated_splits(y, clusters, 5, repeat_count, study_index)
        pooled, true_scores = cross_validate(X, y, splits, scenario.separation)
        cluster_draws = generator.random(len(y))[clusters[pooled.rows]]
        for share_index, share in enumerate(SUBGROUP_SHARES):
            subgroup = pooled.select(cluster_draws < share)
            weights = np.ones(len(subgroup.rows))
            values = score_subgroup(subgroup, weights, clusters[subgroup.rows], share)
            lows, highs = np.reshape(values[len(SUBGROUP_METRICS) :], (-1, 2)).T
            if np.isfinite(lows).all():
                is_covered[study_index, share_index] = (lows <= true_scores) & (
                    true_scores <= highs
                )
    return np.nanmean(is_covered, axis=0)


def main():
    rows = []
    for scenario in SCENARIOS:
        for share, coverage in zip(SUBGROUP_SHARES, measure_coverage(scenario)):
            rows.append([*scenario, share, *coverage])
    table = pd.DataFrame(rows, columns=[*Scenario._fields, "share", *SUBGROUP_METRICS])
    print_table("Coverage of the 95% intervals of subgroups", table)


if __name__ == "__main__":
    main()
