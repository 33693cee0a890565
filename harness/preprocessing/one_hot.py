"""Give each level of a categorical feature its own column."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Self

import numpy as np


class OneHotEncoder:
    """Replace each categorical column by indicators of its training levels.

    Two levels get one indicator. A missing value stays missing in every indicator.

    Parameters
    ----------
    names : list of str
        The name of each column.
    levels : dict
        The levels of the categorical columns, whose values index them.
    nested : bool
        Order the levels from the rarest, omit the commonest, and leave each indicator missing in
        the rows of rarer levels. Unlike plain indicators, these can be adjusted one at a time.

    Attributes
    ----------
    source_indices_ : ndarray of shape (n_output_columns,)
    name_suffixes_ : dict
        "=LEVEL" for each output column that is an indicator.
    """

    def __init__(
        self, names: Sequence[str], levels: Mapping[str, Sequence[str]], nested: bool = False
    ) -> None:
        self.names = names
        self.levels = levels
        self.nested = nested

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Find the levels in `X` of shape (n_samples, n_features)."""
        source_indices: list[int] = []
        self.codes_ = []
        self.name_suffixes_ = {}
        for index, name in enumerate(self.names):
            if name not in self.levels or np.isnan(X[:, index]).all():
                source_indices.append(index)
                continue
            for code in self._choose_codes(X[:, index]):
                self.name_suffixes_[len(source_indices)] = f"={self.levels[name][int(code)]}"
                self.codes_.append(code)
                source_indices.append(index)
        self.source_indices_ = np.array(source_indices, dtype=int)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a matrix of shape (n_samples, n_output_columns)."""
        encoded = X[:, self.source_indices_]
        indicator_indices = list(self.name_suffixes_)
        codes = encoded[:, indicator_indices]
        encoded[:, indicator_indices] = np.where(np.isnan(codes), np.nan, codes == self.codes_)
        if self.nested:
            for previous, index in pairwise(indicator_indices):
                if self.source_indices_[previous] == self.source_indices_[index]:
                    encoded[encoded[:, previous] != 0, index] = np.nan
        return encoded

    def _choose_codes(self, column: np.ndarray) -> np.ndarray:
        codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(codes) == 2:
            return codes[1:]
        if self.nested and len(codes) > 2:
            return codes[np.argsort(counts, kind="stable")[:-1]]
        return codes
