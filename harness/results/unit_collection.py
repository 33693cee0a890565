"""Read a study's planned units, and derive `auto` and `ensemble` from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from harness.evaluation.ensemble import COMBINED_TITLES, combine_units
from harness.evaluation.records import SeriesKey, UnitFailure, UnitKey, UnitResult, VariantKind
from harness.storage.results_store import ResultsStore
from harness.utils.formatting import format_item_list

Outcome = UnitResult | UnitFailure
MIN_MEMBER_COUNT = 2


class UnitCollection:
    """The outcome of every planned unit.

    `auto` and `ensemble` have the same members in every split: the classifiers that finished any
    held-out split. They are missing wherever one of those is.
    """

    def __init__(self, store: ResultsStore) -> None:
        self._store = store

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The outcomes on the study's own data, with `auto` and `ensemble`."""
        return [
            outcome
            for split_outcomes in self._stored_outcomes
            for outcome in [*split_outcomes, *self._combine_members(split_outcomes)]
        ]

    @cached_property
    def held_out_units(self) -> dict[SeriesKey, list[UnitResult]]:
        """The finished held-out units of each planned series."""
        units: dict[SeriesKey, list[UnitResult]] = {}
        for outcome in self.outcomes:
            series_units = units.setdefault(outcome.key.series, [])
            if isinstance(outcome, UnitResult) and not outcome.key.is_final:
                series_units.append(outcome)
        return units

    @cached_property
    def final_units(self) -> dict[SeriesKey, UnitResult]:
        """The finished units that were tuned on every subject."""
        return {unit.key.series: unit for unit in self._list_units() if unit.key.is_final}

    @cached_property
    def excluded_members(self) -> list[SeriesKey]:
        """The planned classifiers that `auto` and `ensemble` leave out."""
        return [
            SeriesKey(task, features, classifier)
            for (task, features), classifiers in self._planned_classifiers.items()
            for classifier in classifiers
            if classifier not in self._members[task, features]
        ]

    def iterate_outcomes(self, kind: VariantKind) -> Iterator[Outcome]:
        """Yield the held-out outcomes of a kind of variant, without keeping them in memory."""
        for split_outcomes in self._read_splits(kind):
            if split_outcomes[0].key.is_final:
                continue
            yield from split_outcomes
            if kind is not VariantKind.UNLABELED:
                yield from self._combine_members(split_outcomes)

    def list_failures(self) -> list[UnitFailure]:
        """Return why each planned unit of any variant is missing."""
        splits = [*self._stored_outcomes]
        for kind in (VariantKind.PERMUTATION, VariantKind.UNLABELED, VariantKind.SUBSAMPLE):
            splits += map(_select_failures, self._read_splits(kind))
        return [failure for outcomes in splits for failure in _select_failures(outcomes)]

    def collect_versions(self) -> dict[str, list[str]]:
        """Return the sorted versions of each package that computed a unit."""
        versions = defaultdict(set)
        for unit in self._list_units():
            for package, version in unit.versions.items():
                versions[package].add(version)
        return {package: sorted(values) for package, values in versions.items()}

    def _list_units(self) -> list[UnitResult]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, UnitResult)]

    def _read_splits(self, kind: VariantKind) -> Iterator[Sequence[Outcome]]:
        """Yield the classifiers' outcomes for each task, feature set, variant and split."""
        keys_by_split = defaultdict(list)
        for key in self._store.manifest.iterate_unit_keys():
            if key.variant.kind == kind:
                keys_by_split[key.task, key.features, key.variant, key.split].append(key)
        for keys in keys_by_split.values():
            yield [self._store.read_unit(key) or self._store.read_failure(key) for key in keys]

    @cached_property
    def _stored_outcomes(self) -> list[Sequence[Outcome]]:
        return list(self._read_splits(VariantKind.MAIN))

    @cached_property
    def _planned_classifiers(self) -> dict[tuple[str, str], list[str]]:
        classifiers = defaultdict(list)
        for entry in self._store.manifest.series:
            if entry.variant.kind == VariantKind.MAIN:
                classifiers[entry.task, entry.features].append(entry.classifier)
        return classifiers

    @cached_property
    def _members(self) -> dict[tuple[str, str], list[str]]:
        """The classifiers that `auto` and `ensemble` need, for each task and feature set."""
        finished_series = {
            outcome.key.series
            for outcomes in self._stored_outcomes
            for outcome in outcomes
            if isinstance(outcome, UnitResult) and not outcome.key.is_final
        }
        members = {}
        for (task, features), planned in self._planned_classifiers.items():
            finished = [name for name in planned if (task, features, name) in finished_series]
            members[task, features] = finished if len(finished) >= MIN_MEMBER_COUNT else planned
        return members

    def _combine_members(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        key: UnitKey = outcomes[0].key
        members = self._members.get((key.task, key.features), [])
        if len(members) < MIN_MEMBER_COUNT:
            return []
        units = {unit.key.classifier: unit for unit in outcomes if isinstance(unit, UnitResult)}
        missing_members = [name for name in members if name not in units]
        if missing_members:
            reason = f"no result from {format_item_list(missing_members)}"
            return [UnitFailure(replace(key, classifier=name), reason) for name in COMBINED_TITLES]
        subjects = self._store.cohort.people.group.to_numpy()
        member_units = [units[name] for name in members]
        return combine_units(member_units, subjects, self._store.settings.decision)


def _select_failures(outcomes: Sequence[Outcome]) -> list[UnitFailure]:
    return [outcome for outcome in outcomes if isinstance(outcome, UnitFailure)]
