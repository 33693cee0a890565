"""Choose a part of a table of scores that has no missing cell."""

import numpy as np


def select_complete_block(
    has_score: np.ndarray, min_problem_count: float
) -> tuple[list[int], list[int]]:
    """Return the indices of classifiers and of problems such that each has a score on each.

    Classifiers are added from the most complete down. One is left out if it would leave fewer than
    `min_problem_count` problems, so that it cannot deprive the others of their comparison.

    Parameters
    ----------
    has_score : boolean ndarray of shape (n_classifiers, n_problems)
        A problem is a split or a data set.
    min_problem_count : float
    """
    selected: list[int] = []
    is_shared = has_score.any(axis=0)
    for index in np.argsort(-has_score.sum(axis=1), kind="stable").tolist():
        would_be_shared = is_shared & has_score[index]
        required_count = max(min_problem_count, 1) if selected else 1
        if would_be_shared.sum() >= required_count:
            selected.append(index)
            is_shared = would_be_shared
    return sorted(selected), np.flatnonzero(is_shared).tolist()
