"""Find columns that number a subject's visits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.data.schema.clustering import RowSample, find_clustering_evidence
from harness.data.visit_codes import is_baseline_name, is_visit_name

MAX_COUNTER_LEVELS = 60
MIN_REPEATED_SUBJECTS = 8
MAX_CANDIDATES = 200
MIN_CYCLE_ROWS = 30
PREVIEW_ROWS = 2000


def find_counter_candidates(statistics: pd.DataFrame) -> list[str]:
    """Return the columns of whole numbers or text that have few enough levels for visits."""
    is_discrete = statistics["is_whole"] | statistics["is_text"]
    has_few_levels = statistics["distinct"].between(2, MAX_COUNTER_LEVELS)
    return statistics.index[is_discrete & has_few_levels].tolist()


def find_visit_column(
    frame: pd.DataFrame, candidates: Sequence[str], subject_keys: pd.Series
) -> str | None:
    """Return a column that differs between a subject's rows, and starts alike for all subjects."""
    is_repeated = subject_keys.duplicated(keep=False) & subject_keys.notna()
    keys = subject_keys[is_repeated].sort_values(kind="stable").head(PREVIEW_ROWS)
    if keys.nunique() < MIN_REPEATED_SUBJECTS:
        return None
    for column in sorted(candidates)[:MAX_CANDIDATES]:
        values = frame.loc[keys.index, column]
        if pd.concat([keys, values], axis=1).duplicated().mean() > 0.02:
            continue
        if values.dtype.kind == "f":
            is_visit = (values.groupby(keys).min() == values.min()).mean() >= 0.8
        else:
            names = values.dropna()
            starts_at_baseline = names.map(is_baseline_name).sum() >= 0.8 * keys.nunique()
            is_visit = starts_at_baseline or names.map(is_visit_name).mean() >= 0.8
        if is_visit:
            return column
    return None


def find_cycling_counter(sample: RowSample, candidates: Sequence[str]) -> str | None:
    """Return a column that counts 1, 2, 3, 1, 2, ... down the rows, restarting for each subject."""
    numbers = sample.frame[list(candidates)].select_dtypes(float)
    if len(numbers) < MIN_CYCLE_ROWS or numbers.empty:
        return None
    matrix = numbers.to_numpy()
    is_start = matrix == matrix[0]
    is_step = np.diff(matrix, axis=0) == 1
    is_cycling = (is_start[1:] | is_step).all(axis=0) & (is_step.mean(axis=0) > 0.3)
    for index in np.flatnonzero(is_cycling):
        cycles = pd.Series(np.cumsum(is_start[:, index]))
        cycle_lengths = cycles.value_counts().drop(cycles.iloc[-1])
        # Cycles of one length may be a balanced design, unless their rows are alike.
        is_irregular = len(cycle_lengths) >= MIN_REPEATED_SUBJECTS and cycle_lengths.nunique() > 2
        if is_irregular or find_clustering_evidence(cycles, sample):
            return numbers.columns[index]
    return None
