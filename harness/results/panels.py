"""The panels of `--panel`: their markers, their scores and their equations."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.evaluation.equation import compute_standardized_coefficients, derive_equation
from harness.evaluation.model import Model
from harness.evaluation.records import SeriesKey
from harness.exceptions import InputError
from harness.preprocessing.feature_sets import list_requested_biomarker_sets
from harness.results.comparisons import FEATURE_SET_METRICS, TEST_COLUMNS, run_paired_tests
from harness.results.selection import count_selections
from harness.results.study_scores import StudyScores
from harness.results.tables import build_table

if TYPE_CHECKING:
    from harness.results.results import Results

PANEL_KEY_COLUMNS = {"task": str, "size": int}
PANEL_COLUMNS = {
    **PANEL_KEY_COLUMNS,
    "feature": str,
    "selection_frequency": float,
    "coefficient": float,
    "in_final": bool,
}
PANEL_COMPARISON_COLUMNS = {
    **PANEL_KEY_COLUMNS,
    **dict.fromkeys(["metric", "full_features", "full_classifier"], str),
    **TEST_COLUMNS,
    "p_holm": float,
}
CUTOFF_RULES = ("decision", "sensitivity", "specificity")
EQUATION_COLUMNS = {
    **PANEL_KEY_COLUMNS,
    **dict.fromkeys(["class", "term", "feature", "level", "divisor"], str),
    **dict.fromkeys(["coefficient", "imputed_value", "floor"], float),
    **{f"{rule}_cutoff": float for rule in CUTOFF_RULES},
}


class PanelTables:
    """Builds the tables of the panels, and refits each final panel once for them.

    Attributes
    ----------
    problems : list of str
        Why a final panel could not be refitted.
    """

    def __init__(self, results: "Results", scores: StudyScores) -> None:
        self._results = results
        self._scores = scores
        self.problems: list[str] = []

    def build_marker_table(self) -> pd.DataFrame:
        """Return `Results.panels`."""
        rows = []
        for key, size in self._sizes.items():
            coefficients = self._compute_marker_coefficients(key)
            for feature, frequency, in_final in count_selections(self._results, *key[:2]):
                coefficient = coefficients.get(feature, np.nan)
                rows.append([key.task, size, feature, frequency, coefficient, in_final])
        return build_table(rows, PANEL_COLUMNS)

    def build_comparison_table(self) -> pd.DataFrame:
        """Return `Results.panel_comparisons`."""
        families = []
        for task in dict.fromkeys(key.task for key in self._sizes):
            source = list_requested_biomarker_sets(self._results.settings)[0]
            full_key = self._scores.find_representative(task, source)
            if full_key is None:
                continue
            single, *larger = [(full_key, key) for key in self._sizes if key.task == task]
            # Whether one marker suffices is a question of its own.
            families += [[single], larger]
        rows = []
        for test in run_paired_tests(self._scores, families, FEATURE_SET_METRICS):
            task, features, classifier = test.a
            size = self._sizes[test.b]
            rows.append([task, size, test.metric, features, classifier, *test.get_test_cells()])
        return build_table(rows, PANEL_COMPARISON_COLUMNS)

    def build_equation_table(self) -> pd.DataFrame:
        """Return `Results.equations`."""
        rows = [row for key in self._models for row in self._iterate_equation_rows(key)]
        return build_table(rows, EQUATION_COLUMNS)

    @cached_property
    def _sizes(self) -> dict[SeriesKey, int]:
        results = self._results
        keys = [key for key in results.units if results.is_panel(key.features)]
        sizes = {key: results.feature_specs[key.features].panel_size or 0 for key in keys}
        task_order = list(results.tasks)
        keys.sort(key=lambda key: (task_order.index(key.task), sizes[key]))
        return {key: sizes[key] for key in keys}

    @cached_property
    def _models(self) -> dict[SeriesKey, Model]:
        models = {}
        for key in self._sizes:
            if key not in self._results.final_units:
                continue
            try:
                models[key] = self._results.model(key.task, key.classifier, key.features)
            except InputError as error:
                self.problems.append(f"The {key.features} of {key.task} has no equation: {error}")
        return models

    def _compute_marker_coefficients(self, key: SeriesKey) -> dict[str, float]:
        """Return each marker's log odds per SD. Of several indicators, the strongest counts."""
        model = self._models.get(key)
        if model is None or model.preprocessor.source_indices_ is None:
            return {}
        _, slopes = compute_standardized_coefficients(model)
        features = np.array(model.preprocessor.spec.features)[model.preprocessor.source_indices_]
        order = np.abs(slopes[:, -1]).argsort()
        return dict(zip(features[order].tolist(), slopes[order, -1]))

    def _iterate_equation_rows(self, key: SeriesKey) -> Iterator[list[object]]:
        model = self._models[key]
        terms = derive_equation(model)
        cutoffs = self._get_cutoffs(key)
        for class_index, class_name in enumerate(model.classes[1:], start=1):
            for term in terms:
                names = [class_name, term.kind.value, term.feature, term.level, term.divisor]
                values = [term.coefficients[class_index], term.imputed_value, term.floor]
                yield [key.task, self._sizes[key], *names, *values, *cutoffs]

    def _get_cutoffs(self, key: SeriesKey) -> list[float]:
        cutoffs = self._results.cutoffs
        is_own = (cutoffs.task == key.task) & (cutoffs.features == key.features)
        # The thresholds are the final model's in the rows of every cohort.
        thresholds = dict(zip(cutoffs.rule[is_own], cutoffs.threshold_low[is_own]))
        return [thresholds.get(rule, np.nan) for rule in CUTOFF_RULES]
