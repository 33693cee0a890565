"""Scale confounds and demographics as features are scaled."""

from functools import cached_property

import numpy as np
import pandas as pd

from harness.preprocessing.encoding import EncodedColumns
from harness.preprocessing.imputation import MedianImputer
from harness.preprocessing.one_hot import OneHotEncoder
from harness.preprocessing.scaling import StandardScaler


class CovariateScaler:
    """One-hot encode, impute and standardise columns that are not features.

    It is fitted on first use, since most folds never read these columns.

    Parameters
    ----------
    training_columns : EncodedColumns
    """

    def __init__(self, training_columns: EncodedColumns) -> None:
        self.training_columns = training_columns

    def transform(self, columns: EncodedColumns) -> np.ndarray:
        """Return a finite matrix of shape (n_samples, n_encoded_columns)."""
        encoder, imputer, scaler = self._transformers
        return scaler.transform(imputer.transform(encoder.transform(columns.values)))

    def build_table(self, columns: EncodedColumns) -> pd.DataFrame:
        """Return the result of `transform` with the names of its columns."""
        encoder = self._transformers[0]
        names = []
        for index, source_index in enumerate(encoder.source_indices_):
            names.append(columns.names[source_index] + encoder.name_suffixes_.get(index, ""))
        return pd.DataFrame(self.transform(columns), columns=names)

    @cached_property
    def _transformers(self) -> tuple[OneHotEncoder, MedianImputer, StandardScaler]:
        columns = self.training_columns
        encoder = OneHotEncoder(columns.names, columns.levels).fit(columns.values)
        encoded = encoder.transform(columns.values)
        imputer = MedianImputer().fit(encoded)
        return encoder, imputer, StandardScaler().fit(imputer.transform(encoded))
