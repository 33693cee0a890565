"""Leave out the features that restate a label, and warn of those that nearly determine one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.data import association
from harness.data.association import MIN_CLASS_ROWS
from harness.data.cohort import DEMOGRAPHIC_TRAITS, Cohort
from harness.data.column_matching import expand_globs
from harness.data.feature_columns import make_no_features_error
from harness.data.key_columns import ColumnRole
from harness.data.schema.name_hints import MAX_DIAGNOSIS_LEVELS
from harness.data.schema.records import DEFAULT_REASONS
from harness.settings import Settings
from harness.utils.formatting import format_item_list

MIN_COPY_AGREEMENT = 0.9
MIN_WARNED_AGREEMENT = 0.75
MIN_WARNED_AUC = 0.98
MIN_WARNED_CLASS_ROWS = 10
COPY_SIGNIFICANCE = 0.01
SUSPECT_Z_SCORE = NormalDist().inv_cdf(0.975)
PREVIEW_ROWS = 20


class ClassPair(NamedTuple):
    """Two classes of a task, and the indices of their rows."""

    first_name: str
    second_name: str
    first_rows: np.ndarray
    second_rows: np.ndarray


def screen_label_leakage(
    cohort: Cohort, labels: Mapping[str, pd.Series], settings: Settings
) -> Cohort:
    """Return `cohort` without the features that give a label away, and with warnings.

    Parameters
    ----------
    cohort : Cohort
    labels : dict
        For each task, the class name of each row; missing outside the task.
    settings : Settings
        The columns of `--keep` stay.
    """
    pairs = list(_list_class_pairs(labels))
    kept_columns = set(expand_globs(settings.keep, cohort.features.columns, None))
    reasons = {}
    evidence = {}
    findings = {}
    trait_columns = {cohort.roles.get(trait) for trait in (*DEMOGRAPHIC_TRAITS, "apoe")}
    for column, (agreement, pair) in _find_predictive_categories(cohort.features, pairs).items():
        description = (
            f"separates {pair.first_name} from {pair.second_name} (agreement {agreement:.3f})"
        )
        is_copy = round(agreement, 3) >= MIN_COPY_AGREEMENT
        if is_copy and column not in kept_columns and column not in trait_columns:
            reasons[column] = DEFAULT_REASONS[ColumnRole.LABEL_COPY]
            evidence[column] = f"it {description}"
        elif is_copy or column not in trait_columns:
            findings[column] = description
    for column in _find_associated_columns(cohort.features[list(cohort.suspected)], pairs):
        reasons[column] = cohort.suspected[column]
        evidence[column] = "its name, and its association with the label"

    cohort = _remove_features(cohort, reasons, evidence)
    findings |= _find_separating_measurements(cohort.features, pairs)
    descriptions = [f"{name} {text}" for name, text in findings.items() if name not in reasons]
    if not descriptions:
        return cohort
    warning = (
        f"Alone, {format_item_list(descriptions, 5)}. If the diagnosis was made from such a "
        "column, or it was recorded afterwards, use --drop."
    )
    return replace(cohort, warnings=[*cohort.warnings, warning])


def _list_class_pairs(labels: Mapping[str, pd.Series]) -> Iterator[ClassPair]:
    seen_pairs = set()
    for task_labels in labels.values():
        y, classes = pd.factorize(task_labels, sort=True)
        for first, second in combinations(range(len(classes)), 2):
            rows = np.flatnonzero(y == first), np.flatnonzero(y == second)
            key = rows[0].tobytes(), rows[1].tobytes()
            if min(map(len, rows)) >= MIN_CLASS_ROWS and key not in seen_pairs:
                seen_pairs.add(key)
                yield ClassPair(classes[first], classes[second], *rows)


def _encode_categories(features: pd.DataFrame) -> pd.DataFrame:
    """Return the level indices of the text columns and of the numeric ones with few levels."""
    numbers = features.select_dtypes(float)
    matrix = numbers.to_numpy()
    preview = np.sort(matrix[: 3 * MAX_DIAGNOSIS_LEVELS], axis=0)
    is_candidate = (preview[1:] > preview[:-1]).sum(axis=0) < MAX_DIAGNOSIS_LEVELS
    remaining = matrix[:, is_candidate]
    codes = np.full(remaining.shape, -1)
    for level in range(MAX_DIAGNOSIS_LEVELS):
        is_lowest = remaining == np.fmin.reduce(remaining, axis=0)
        if not is_lowest.any():
            break
        codes[is_lowest] = level
        remaining[is_lowest] = np.nan
    # Several fractions are a coarsely rounded measurement rather than codes.
    is_rounded = (matrix[:, is_candidate] % 0.5 > 0).any(axis=0) & (codes.max(axis=0) >= 4)
    is_discrete = np.isnan(remaining).all(axis=0) & ~is_rounded
    encoded = pd.DataFrame(
        codes[:, is_discrete], columns=numbers.columns[is_candidate][is_discrete]
    )
    text_columns = features.columns.difference(numbers.columns)
    text_codes = {column: pd.factorize(features[column])[0] for column in text_columns}
    return pd.concat([encoded, pd.DataFrame(text_codes, index=encoded.index)], axis=1)


def _find_predictive_categories(
    features: pd.DataFrame, pairs: list[ClassPair]
) -> dict[str, tuple[float, ClassPair]]:
    """Return the discrete columns that agree with a pair of classes, with the best agreement."""
    encoded = _encode_categories(features)
    if encoded.empty:
        return {}
    codes = encoded.to_numpy(int)
    min_z_score = NormalDist().inv_cdf(1 - COPY_SIGNIFICANCE / codes.shape[1])
    findings: dict[str, tuple[float, ClassPair]] = {}
    for pair in pairs:
        rows = np.concatenate([pair.first_rows, pair.second_rows])
        y = np.repeat([0, 1], [len(pair.first_rows), len(pair.second_rows)])
        counts = association.count_levels(codes[rows], y, 2)
        agreements, z_scores = association.compute_predictability(counts)
        is_predictive = (agreements >= MIN_WARNED_AGREEMENT) & (z_scores > min_z_score)
        for column, agreement in zip(encoded.columns[is_predictive], agreements[is_predictive]):
            if column not in findings or agreement > findings[column][0]:
                findings[column] = (float(agreement), pair)
    return findings


def _stack_values_and_gaps(features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the numeric columns and the indicators of missing values, and the name of each."""
    numbers = features.select_dtypes(float)
    is_missing = features.isna().to_numpy()
    has_gaps = is_missing.any(axis=0)
    matrix = numbers.to_numpy()
    if has_gaps.any():
        matrix = np.hstack([matrix, is_missing[:, has_gaps]])
    return matrix, np.concatenate([numbers.columns, features.columns[has_gaps]])


def _find_associated_columns(features: pd.DataFrame, pairs: list[ClassPair]) -> list[str]:
    if features.empty:
        return []
    matrix, names = _stack_values_and_gaps(features)
    is_associated = np.zeros(len(names), dtype=bool)
    for pair in pairs:
        aucs = association.compute_column_aucs(matrix[pair.first_rows], matrix[pair.second_rows])
        is_associated |= aucs.z_score > SUSPECT_Z_SCORE
    return list(dict.fromkeys(names[is_associated]))


def _find_separating_measurements(features: pd.DataFrame, pairs: list[ClassPair]) -> dict[str, str]:
    """Return the columns that all but separate two classes, by value or by being missing."""
    matrix, names = _stack_values_and_gaps(features)
    findings = {}
    for pair in pairs:
        if min(len(pair.first_rows), len(pair.second_rows)) < MIN_WARNED_CLASS_ROWS:
            continue
        previews = matrix[pair.first_rows[:PREVIEW_ROWS]], matrix[pair.second_rows[:PREVIEW_ROWS]]
        is_likely = _compute_preview_dominance(*previews) > 0.7
        candidates = matrix[:, is_likely]
        aucs, _ = association.compute_column_aucs(
            candidates[pair.first_rows], candidates[pair.second_rows]
        )
        for name, auc in zip(names[is_likely], aucs):
            if auc >= MIN_WARNED_AUC:
                findings[name] = (
                    f"separates {pair.first_name} from {pair.second_name} (AUC {auc:.3f})"
                )
    return findings


def _compute_preview_dominance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return |2 AUC - 1| by direct comparison, which for a few rows is quicker than ranking."""
    balance = sum((second > row).sum(axis=0) - (second < row).sum(axis=0) for row in first)
    pair_counts = (~np.isnan(first)).sum(axis=0) * (~np.isnan(second)).sum(axis=0)
    return np.where(pair_counts, np.abs(balance) / np.maximum(pair_counts, 1), 1.0)


def _remove_features(cohort: Cohort, reasons: dict[str, str], evidence: dict[str, str]) -> Cohort:
    if not reasons:
        return replace(cohort, suspected={})
    if len(reasons) == cohort.features.shape[1]:
        raise make_no_features_error(reasons | cohort.left_out)

    def keep_features(columns: list[str]) -> list[str]:
        return [column for column in columns if column not in reasons]

    modalities = {name: keep_features(columns) for name, columns in cohort.modalities.items()}
    return replace(
        cohort,
        features=cohort.features.drop(columns=list(reasons)),
        modalities={name: columns for name, columns in modalities.items() if columns},
        left_out=cohort.left_out | reasons,
        evidence=cohort.evidence | evidence,
        suspected={},
        logged=keep_features(cohort.logged),
        informative_missing=keep_features(cohort.informative_missing),
        divided={column: cohort.divided[column] for column in keep_features(list(cohort.divided))},
    )
