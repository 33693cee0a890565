"""Convert named columns to arrays. Nothing here is learned from the values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.util import hash_array

from harness.data.cohort import DEMOGRAPHIC_TRAITS, Cohort
from harness.data.column_matching import normalize_values
from harness.exceptions import InputError
from harness.plugin_api.preprocessing import FeatureSetKind, FeatureSpec
from harness.preprocessing.feature_sets import (
    BATCH_ROLES,
    find_levels,
    find_text_levels,
    join_baseline_columns,
    list_used_features,
)
from harness.utils.formatting import format_item_list

Levels = Mapping[str, Sequence[str]]
PEOPLE_COLUMNS = (*DEMOGRAPHIC_TRAITS, *BATCH_ROLES)
KINDS_FROM_PEOPLE = (FeatureSetKind.DEMOGRAPHICS, FeatureSetKind.SITE)


@dataclass(frozen=True)
class EncodedColumns:
    """Named columns that are not features.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_columns)
        NaN where unknown. A categorical column holds the index of its level.
    names : list of str
    levels : dict
        The levels of each categorical column.
    """

    values: np.ndarray
    names: Sequence[str] = ()
    levels: Levels = field(default_factory=dict)

    def select(self, row_indices: np.ndarray) -> Self:
        """Return the rows at `row_indices`."""
        return replace(self, values=self.values[row_indices])


@dataclass(frozen=True)
class EncodedRows:
    """Everything that preprocessing reads about some rows.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        NaN where missing. A categorical feature holds the index of its level.
    row_seeds : ndarray of shape (n_samples,)
        Unsigned 64-bit seeds, derived from each row's values.
    confounds, demographics : EncodedColumns
    batches : ndarray of shape (n_samples, n_factors)
        The level of each harmonised column, or -1 where unknown.
    site : ndarray of shape (n_samples,)
        The level of the site, or -1 where unknown.
    """

    X: np.ndarray
    row_seeds: np.ndarray
    confounds: EncodedColumns
    demographics: EncodedColumns
    batches: np.ndarray
    site: np.ndarray

    @classmethod
    def from_arrays(
        cls,
        X: np.ndarray,
        confounds: EncodedColumns | None = None,
        demographics: EncodedColumns | None = None,
        batches: np.ndarray | None = None,
        site: np.ndarray | None = None,
    ) -> Self:
        """Return rows with their seeds. An omitted argument has no columns, or is unknown."""
        no_columns = np.empty((len(X), 0))
        confounds = confounds or EncodedColumns(no_columns)
        demographics = demographics or EncodedColumns(no_columns)
        if batches is None:
            batches = no_columns.astype(int)
        if site is None:
            site = np.full(len(X), -1)
        row_seeds = compute_row_seeds(np.hstack([X, confounds.values], dtype=np.float32))
        return cls(X, row_seeds, confounds, demographics, batches, site)

    def select(self, row_indices: np.ndarray) -> Self:
        """Return the rows at `row_indices`."""
        return type(self)(
            self.X[row_indices],
            self.row_seeds[row_indices],
            self.confounds.select(row_indices),
            self.demographics.select(row_indices),
            self.batches[row_indices],
            self.site[row_indices],
        )


def compute_row_seeds(values: np.ndarray) -> np.ndarray:
    """Hash each row's values, and the number of identical rows before it.

    Without the count, all rows that lack a modality would get the same imputed values.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_columns)
        Compared in single precision, so that the last digit of a parser does not matter.

    Returns
    -------
    row_seeds : ndarray of shape (n_samples,)
    """
    # NaN and zero each have more than one bit pattern.
    canonical = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32)
    multipliers = hash_array(np.arange(1, values.shape[1] + 1)) | np.uint64(1)
    row_hashes = hash_array(canonical.view(np.uint32) @ multipliers)
    occurrences = pd.Series(row_hashes).groupby(row_hashes).cumcount().to_numpy(np.uint64)
    return hash_array(row_hashes + occurrences)


@dataclass(frozen=True)
class RowEncoder:
    """Encode the rows of the training cohort, or new rows, for one feature set.

    Attributes
    ----------
    spec : FeatureSpec
    confound_levels, batch_levels, people_levels : dict
        The levels of the text confounds, of the harmonised columns, and of sex and site.
    demographics : list of str
    roles : dict
        The column of the training table that had each role.
    unused_features : set of str
        The features that the fitted model ignores. A table may lack them.
    """

    spec: FeatureSpec
    confound_levels: Levels
    batch_levels: Levels
    people_levels: Levels
    demographics: Sequence[str]
    roles: Mapping[str, str]
    unused_features: frozenset[str] = frozenset()

    @classmethod
    def from_cohort(
        cls, cohort: Cohort, spec: FeatureSpec, selected_features: np.ndarray | None = None
    ) -> Self:
        """Return the encoder with the levels of the training `cohort`.

        `selected_features` are those of the unit that the encoder serves, if it is fitted already.
        """
        used_features = list_used_features(spec, selected_features)
        table = _join_covariates(cohort)
        people_levels = find_text_levels(cohort.people[cohort.demographics])
        people_levels["site"] = find_levels(cohort.people["site"])
        return cls(
            spec=spec,
            confound_levels=find_text_levels(table[list(spec.confounds)]),
            batch_levels={name: find_levels(table[name]) for name in spec.harmonized},
            people_levels=people_levels,
            demographics=cohort.demographics,
            roles=cohort.roles,
            unused_features=frozenset(spec.features).difference(used_features),
        )

    @property
    def required_columns(self) -> list[str]:
        """The columns that `encode_table` needs."""
        spec = self.spec
        features = [name for name in spec.features if name not in self.unused_features]
        divisors = [spec.divisors[name] for name in features if name in spec.divisors]
        columns = [*features, *spec.confounds, *spec.harmonized, *divisors]
        return list(dict.fromkeys(columns))

    def get_columns(self, input_names: Sequence[str]) -> list[str]:
        """Return `required_columns`, and those that `input_names`, a `Classifier.inputs`, read."""
        columns = self.required_columns
        if "site" in input_names and self.people_levels["site"]:
            columns.append("site")
        if "covariates" in input_names:
            columns.extend(self.demographics)
        return list(dict.fromkeys(columns))

    def encode_cohort(self, cohort: Cohort) -> EncodedRows:
        """Encode every row of the training cohort, or of one that is aligned to it."""
        if self.spec.kind in KINDS_FROM_PEOPLE:
            return self._encode(join_baseline_columns(cohort), cohort.people)
        return self._encode(_join_covariates(cohort), cohort.people)

    def encode_table(self, table: pd.DataFrame) -> EncodedRows:
        """Encode every row of `table`. An unknown level of a feature counts as missing.

        Parameters
        ----------
        table : DataFrame
            Has `required_columns`. The site and the demographics, which only `Classifier.inputs`
            reads, are optional, under their role's name or that of the training table.
        """
        people = pd.DataFrame(np.nan, table.index, PEOPLE_COLUMNS)
        for role in PEOPLE_COLUMNS:
            name = role if role in table.columns else self.roles.get(role)
            if name in table.columns:
                people[role] = table[name].to_numpy()
        return self._encode(table, people)

    def _encode(self, table: pd.DataFrame, people: pd.DataFrame) -> EncodedRows:
        available_columns = set(table.columns)
        absent_columns = [name for name in self.required_columns if name not in available_columns]
        if absent_columns:
            column_list = format_item_list(absent_columns)
            raise InputError(f"The table lacks the model's columns {column_list}.")

        if self.unused_features:
            all_columns = [*table.columns, *self.spec.features, *self.spec.divisors.values()]
            table = table.reindex(columns=list(dict.fromkeys(all_columns)))
        batches = np.empty((len(table), len(self.batch_levels)), dtype=int)
        for index, (name, levels) in enumerate(self.batch_levels.items()):
            batches[:, index] = _encode_batch_column(table[name], levels)
        return EncodedRows.from_arrays(
            self._encode_features(table),
            _encode_columns(table, self.spec.confounds, self.confound_levels),
            _encode_columns(people, self.demographics, self.people_levels),
            batches,
            _encode_batch_column(people["site"], self.people_levels["site"]),
        )

    def _encode_features(self, table: pd.DataFrame) -> np.ndarray:
        spec = self.spec
        if spec.kind is FeatureSetKind.MISSINGNESS:
            return table[spec.features].isna().to_numpy(float)
        X = _encode_columns(table, spec.features, spec.levels).values
        if spec.divisors:
            divided_indices = pd.Index(spec.features).get_indexer(list(spec.divisors))
            X[:, divided_indices] /= _convert_to_floats(table[list(spec.divisors.values())])
        return X


def _join_covariates(cohort: Cohort) -> pd.DataFrame:
    extra_columns = cohort.covariates.columns.difference(cohort.features.columns)
    return pd.concat([cohort.features, cohort.covariates[extra_columns]], axis=1)


def _encode_columns(table: pd.DataFrame, names: Sequence[str], levels: Levels) -> EncodedColumns:
    frame = table[list(names)]
    own_levels = {name: levels[name] for name in names if name in levels}
    for name, column_levels in own_levels.items():
        index_by_level = {level: index for index, level in enumerate(column_levels)}
        frame[name] = normalize_values(frame[name]).map(index_by_level).astype(float)
    return EncodedColumns(_convert_to_floats(frame), list(names), own_levels)


def _convert_to_floats(frame: pd.DataFrame) -> np.ndarray:
    try:
        return frame.to_numpy(float, copy=True, na_value=np.nan)
    except ValueError as error:
        raise InputError(
            f"A column of numbers holds text ({error}). harness.predict reads such tables."
        ) from error


def _encode_batch_column(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Return each row's index in `levels`, or -1. New levels get the indices that follow."""
    values = normalize_values(column)
    new_levels = sorted(set(values.dropna()) - set(levels))
    return pd.Index([*levels, *new_levels], dtype=object).get_indexer(values)
