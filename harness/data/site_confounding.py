"""Stop a study in which the site or the batch alone predicts the label."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd

from harness.data.association import MIN_CLASS_ROWS, compute_level_accuracy
from harness.data.cohort import Cohort
from harness.data.key_columns import TRAITS
from harness.exceptions import InputError
from harness.settings import Settings
from harness.utils.formatting import format_flag

MIN_ACCURACY_ABOVE_CHANCE = 0.4  # From chance (0) to perfect (1): 0.7 for two classes.
MIN_Z_SCORE = NormalDist().inv_cdf(0.99)
# Effects are sought at p = 0.05 for a site, and at p = 0.001 for the best of several batch columns.
PERMUTATION_COUNTS = {"site": 19, "batch": 999}
MIN_CROSSED_ROWS = 4
MAX_TESTED_COLUMNS = 200
MAX_TESTED_ROWS = 1000


def check_site_confounding(
    cohort: Cohort, labels: Mapping[str, pd.Series], settings: Settings
) -> None:
    """Raise an InputError if a classifier could score well from site or batch effects alone.

    Parameters
    ----------
    cohort : Cohort
    labels : dict
        For each task, the class name of each row; missing outside the task.
    settings : Settings
    """
    if settings.allow_site_confounding:
        return
    adjusted_columns = {*cohort.harmonized, *cohort.confounds, cohort.roles.get("split")}
    for role in ("site", "batch"):
        column = cohort.roles.get(role)
        if column is None or column in adjusted_columns:
            continue
        for task, task_labels in labels.items():
            people = cohort.people.assign(label=np.asarray(task_labels))
            accuracy = _find_confounded_accuracy(people, role, "label")
            if accuracy is None:
                continue
            if role == "batch":
                is_conclusive = settings.batch is not None
            else:
                # One small task of several can be imbalanced in a cohort that is not.
                is_conclusive = _find_confounded_accuracy(people, role, "diagnosis") is not None
            if is_conclusive or _may_affect_features(cohort, people, role):
                raise _make_confounding_error(role, column, task, accuracy)


def _find_confounded_accuracy(people: pd.DataFrame, role: str, label_column: str) -> float | None:
    """Return the accuracy with which `role` predicts `label_column`, or None if that is low."""
    rows = people.dropna(subset=label_column).drop_duplicates(["group", label_column])
    accuracy, z_score = compute_level_accuracy(rows[role], rows[label_column])
    chance = 1 / max(2, (rows[label_column].value_counts() >= MIN_CLASS_ROWS).sum())
    if accuracy - chance < MIN_ACCURACY_ABOVE_CHANCE * (1 - chance) or z_score < MIN_Z_SCORE:
        return None
    return accuracy


def _make_confounding_error(role: str, column: str, task: str, accuracy: float) -> InputError:
    return InputError(
        f"The {role} (column {column!r}) alone predicts the label of task {task}, with a balanced "
        f"accuracy of {accuracy:.2f}, so a classifier could score well from {role} effects alone. "
        f"Remove those effects with --harmonize or {format_flag('confounds', column)}, hold out "
        f"each {role} in turn with {format_flag('split_column', column)}, or accept the risk with "
        "--allow-site-confounding."
    )


def _may_affect_features(cohort: Cohort, people: pd.DataFrame, role: str) -> bool:
    """Return whether measurements differ by `role` within the classes, or that cannot be tested."""
    class_columns = ["diagnosis", "label"]
    rows = people.dropna(subset=class_columns, how="all").drop_duplicates(["group", *class_columns])
    rows = rows.iloc[:: 1 + len(rows) // MAX_TESTED_ROWS]
    trait_columns = [cohort.roles[trait] for trait in TRAITS if trait in cohort.roles]
    numbers = cohort.features.select_dtypes(float).drop(columns=trait_columns, errors="ignore")
    numbers = numbers.iloc[:, :: 1 + numbers.shape[1] // MAX_TESTED_COLUMNS].loc[rows.index]
    y = rows.groupby(class_columns, dropna=False).ngroup().to_numpy()
    codes = pd.factorize(rows[role], use_na_sentinel=False)[0]
    cell_sizes = pd.crosstab(y, codes).to_numpy()
    crossed_row_count = cell_sizes.sum() - cell_sizes.max(axis=1).sum()
    if crossed_row_count < MIN_CROSSED_ROWS or numbers.empty:
        return True

    ranks = numbers.groupby(y).rank(pct=True)
    residuals = (ranks - ranks.groupby(y).transform("mean")).fillna(0).to_numpy()
    cells = np.unique(y * (codes.max() + 1) + codes, return_inverse=True)[1]
    contrasts = np.eye(cells.max() + 1)[cells] / np.sqrt(np.bincount(cells))
    # Without a label effect, the spread between the cells' means is the batch effect.
    observed = np.sum((contrasts.T @ residuals) ** 2)
    generator = np.random.default_rng(0)
    rows_by_class = np.argsort(y, kind="stable")
    for _ in range(PERMUTATION_COUNTS[role]):
        shuffled_rows = np.lexsort((generator.random(len(y)), y))
        if np.sum((contrasts[rows_by_class].T @ residuals[shuffled_rows]) ** 2) >= observed:
            return False
    return True
