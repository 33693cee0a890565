"""A read-only view of a results directory."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from harness.data.cohort import Cohort
from harness.evaluation.ensemble import COMBINED_TITLES
from harness.evaluation.records import Predictions, SeriesKey, UnitResult, VariantKind
from harness.metrics.classification import PRIMARY_METRIC, RANKING_METRIC
from harness.metrics.statistical_tests import Estimate
from harness.plugin_api.classifier import Classifier
from harness.plugin_api.metric import Metric
from harness.plugin_api.preprocessing import FeatureSpec
from harness.plugin_api.registry import Registry, discover_plugins, get_default_registry
from harness.results import comparisons, formatting, hyperparameters, ranking, tables
from harness.results.availability import build_availability_table, build_contribution_table
from harness.results.conclusions import Conclusion, draw_conclusions
from harness.results.cutoffs.binary_samples import INTERNAL_COHORT
from harness.results.cutoffs.calibration import build_calibration_table
from harness.results.cutoffs.decision_curves import build_decision_curve_table
from harness.results.cutoffs.predictive_values import build_predictive_value_table
from harness.results.cutoffs.table import build_cutoff_table
from harness.results.findings import Finding
from harness.results.headline import collect_findings
from harness.results.learning_curve import build_learning_curve
from harness.results.panels import PanelTables
from harness.results.participant_flow import build_flow_table
from harness.results.scorer import Scorer
from harness.results.selection import build_selection_table
from harness.results.study_scores import StudyScores
from harness.results.subgroups import build_subgroup_table
from harness.results.threshold_shift import build_threshold_table
from harness.results.unit_collection import UnitCollection
from harness.results.validation.cohorts import Validation, read_validations
from harness.results.validation.scores import (
    build_validation_comparison_table,
    build_validation_table,
)
from harness.settings import Settings
from harness.storage.results_store import ResultsStore
from harness.utils.formatting import make_unknown_name_error

if TYPE_CHECKING:
    from harness.evaluation.model import Model


class Results:
    """A study's results. Every table is computed from the stored units on first use.

    A series is one classifier on one task and feature set. Intervals are 95% intervals.
    Differences are in the metric's own units, so a negative difference in a loss is a gain. They
    are taken on the splits that both sides finished, which `split_count` counts.

    Parameters
    ----------
    store : ResultsStore
    registry : Registry
        Supplies the metrics, and the classifiers of the final models.
    settings : Settings, optional
        By default, the stored settings.
    problems : sequence of str
        What went wrong in exporting, such as an MLflow outage.

    Attributes
    ----------
    directory : Path
    name, data_fingerprint : str
    settings : Settings
    cohort : Cohort
    labels : dict
        For each task, each cohort row's class index: -1 if unlabeled, and -2 if unused.
    tasks : dict
        Each task's `title`, `classes`, `splits`, `test_share` and outcome `definition`.
    classifiers : dict
        Each classifier's `title`, `package`, `citation` and `unlabeled`.
    combined_titles : dict
        The titles of `auto` and `ensemble`, which are not in `classifiers`.
    feature_sets : dict
        Each feature set's `kind` and preprocessing `steps`.
    feature_specs : dict
        Each feature set's `FeatureSpec`.
    metrics : dict
        Each `Metric` by name. Tasks of three or more classes also have `recall_<class>` scores.
    primary_metric, ranking_metric : str
        The headline score, "balanced_accuracy", and the one that ranks, "balanced_log_loss".
    versions : dict
        For each package, the sorted versions that computed the units.
    units : dict
        For each planned `SeriesKey`, its finished held-out `UnitResult` records.
    final_units : dict
        For each `SeriesKey`, the unit that was tuned on every subject.
    series_order : list of (features, classifier)
        By feature set with the controls last, then by the primary metric on shared splits, with
        `auto` and `ensemble` last.
    excluded_members : list of SeriesKey
        The classifiers that `auto` and `ensemble` leave out, because they finished no split.
    summary : DataFrame
        `task, features, classifier, metric, mean, sd, ci_low, ci_high, splits_done,
        splits_planned`.
    scores : DataFrame
        `task, features, classifier, split, metric, value, reason`.
    predictions : DataFrame
        `task, features, classifier, split, subject, visit, true, predicted`, then `p_<class>`.
    comparisons : DataFrame
        `task, metric, a, a_features, b, b_features, difference, ci_low, ci_high, p, p_holm,
        split_count`: two-sided tests of a minus b, for every metric.
    ranking : DataFrame
        `task, features, classifier, metric, rank, difference, ci_low, ci_high, p_adjusted,
        in_best_set, mean, split_count`, on the ranking metric and best first. `difference` is the
        classifier minus the winner. `auto`, `ensemble` and the controls have no row.
    reference_comparisons : DataFrame
        `task, features, classifier, reference, metric, mean, reference_mean, difference, ci_low,
        ci_high, p, p_holm, split_count`: each classifier, `auto` and `ensemble` minus
        `settings.reference`, for every metric. It is empty without a reference.
    feature_set_comparisons : DataFrame
        `task, metric, a, a_features, b, b_features, is_control, difference, ci_low, ci_high, p,
        p_adjusted, better_features, split_count`: each pair of biomarker sets, and each of them
        (a) against every control (b), on the ranking metric, the primary metric and AUC. A set is
        represented by `auto`, or by its only classifier. `better_features` is the set that is
        significantly better, or empty.
    threshold_shifts : DataFrame
        `task, features, classifier, split, auc, inner_auc, balanced_accuracy,
        recentered_balanced_accuracy, is_shifted`, for each value of `--split-column`.
        `is_shifted` says that AUC holds up there but the threshold does not.
    conclusions : dict
        For each task, a `Conclusion` for each biomarker set that has a score.
    findings : list of Finding
        The conclusions as sentences, in reading order.
    importance : DataFrame
        `task, features, classifier, class, feature, mean_abs_shap`.
    subgroups : DataFrame
        `task, features, classifier, by, value, people, balanced_accuracy, auc`, then their
        intervals, by site, sex and age.
    participant_flow : DataFrame
        `cohort, task, stage, detail, people, rows`.
    internal_cohort : str
        "internal", the `cohort` of the study's own subjects in these tables.
    cutoffs, predictive_values, decision_curves, calibration : DataFrame
        For each series of a two-class task and each cohort: the thresholds of each rule and what
        they attain; PPV and NPV; net benefit; and the calibration slope and intercept.
    validations : dict
        Each external cohort's `Validation`, by name.
    validation, validation_comparisons : DataFrame
        Every metric of each final model in each external cohort, and their paired tests.
    panels, panel_comparisons, equations : DataFrame
        With `--panel`: how often each marker was chosen, the full model minus each panel, and the
        terms of the final panels.
    selected_features : DataFrame
        `task, features, feature, selection_frequency, in_final`, with `--select`.
    learning_curve : DataFrame
        `task, features, classifier, metric, train_size, mean, ci_low, ci_high`, then the `gain`
        of the full size over this one, with its interval and `p`.
    availability, modality_contributions : DataFrame
        With `--keep-incomplete`: scores by pattern of available modalities, and what each adds.
    permutations : DataFrame
        `task, features, classifier, metric, observed, null_mean, null_95, permutations, p`, for
        every metric. `null_95` is the score that 5% of the permutations improve on.
    unlabeled_curve : DataFrame
        `task, features, classifier, metric, value, unlabeled, draw`.
    failures : DataFrame
        `task, features, classifier, split, variant, reason` of each planned unit that is missing.
    skipped : DataFrame
        `task, features, classifier, reason` of each series that could not run.
    skipped_tasks : dict
        Why each task that is absent could not run.
    problems : list of str
        What went wrong in exporting, and the metrics that raised an exception.
    caption : str
        The caption of `table()`.
    """

    primary_metric = PRIMARY_METRIC
    ranking_metric = RANKING_METRIC
    combined_titles = COMBINED_TITLES
    internal_cohort = INTERNAL_COHORT

    def __init__(
        self,
        store: ResultsStore,
        registry: Registry,
        *,
        settings: Settings | None = None,
        problems: Sequence[str] = (),
    ) -> None:
        manifest = store.manifest
        self.directory = store.directory
        self.name = manifest.name
        self.data_fingerprint = manifest.data
        self.settings = settings or store.settings
        self.tasks = manifest.tasks
        self.classifiers = manifest.classifiers
        self.feature_sets = manifest.feature_sets
        self.skipped_tasks = manifest.skipped_tasks
        self.metrics: dict[str, Metric] = dict(registry.metrics)
        self._store = store
        self._registry = registry
        self._export_problems = list(problems)
        self._collection = UnitCollection(store)
        self._scorer = Scorer(self.metrics, self.tasks, store.cohort.people)
        self._scores = StudyScores(store, self._collection, self._scorer)
        self._panel_tables = PanelTables(self, self._scores)

    def with_problems(self, problems: Iterable[str]) -> Self:
        """Return a view with these `problems` added, which shares the tables computed so far."""
        view = copy(self)
        view._export_problems = [*self._export_problems, *problems]
        return view

    @property
    def problems(self) -> list[str]:
        problems = [*self._export_problems, *self._scores.problems, *self._panel_tables.problems]
        return list(dict.fromkeys(problems))

    @property
    def cohort(self) -> Cohort:
        return self._store.cohort

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        return {task: self._store.read_labels(task) for task in self.tasks}

    @cached_property
    def feature_specs(self) -> dict[str, FeatureSpec]:
        from harness.preprocessing.feature_sets import build_feature_spec

        cohort, settings = self.cohort, self.settings
        return {name: build_feature_spec(cohort, name, settings) for name in self.feature_sets}

    @property
    def units(self) -> dict[SeriesKey, list[UnitResult]]:
        return self._collection.held_out_units

    @property
    def final_units(self) -> dict[SeriesKey, UnitResult]:
        return self._collection.final_units

    @property
    def excluded_members(self) -> list[SeriesKey]:
        return self._collection.excluded_members

    @cached_property
    def versions(self) -> dict[str, list[str]]:
        return self._collection.collect_versions()

    @cached_property
    def failures(self) -> pd.DataFrame:
        return tables.build_failure_table(self._collection.list_failures())

    @cached_property
    def skipped(self) -> pd.DataFrame:
        return tables.build_skipped_table(self._store.manifest.skipped_series)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return tables.build_score_table(self._scores)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return tables.build_summary_table(self._scores)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        parts = ((unit.key, unit.predictions) for units in self.units.values() for unit in units)
        return tables.build_prediction_table(parts, self.cohort.people, self.tasks)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return comparisons.build_comparison_table(self._scores)

    @cached_property
    def reference_comparisons(self) -> pd.DataFrame:
        return comparisons.build_reference_table(self._scores, self.settings.reference)

    @cached_property
    def feature_set_comparisons(self) -> pd.DataFrame:
        return comparisons.build_feature_set_table(self._scores)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        return ranking.build_ranking_table(self._scores)

    @cached_property
    def series_order(self) -> list[tuple[str, str]]:
        return ranking.order_series(self._scores)

    @cached_property
    def threshold_shifts(self) -> pd.DataFrame:
        return build_threshold_table(self._scores)

    @cached_property
    def conclusions(self) -> dict[str, list[Conclusion]]:
        return draw_conclusions(
            self._scores, self.ranking, self.feature_set_comparisons, self.threshold_shifts
        )

    @cached_property
    def findings(self) -> list[Finding]:
        return collect_findings(self)

    @cached_property
    def importance(self) -> pd.DataFrame:
        return tables.build_importance_table(self.units, self.feature_specs, self.tasks)

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        return build_subgroup_table(self, self._scorer)

    @cached_property
    def permutations(self) -> pd.DataFrame:
        outcomes = self._collection.iterate_outcomes(VariantKind.PERMUTATION)
        return tables.build_permutation_table(outcomes, self._scores)

    @cached_property
    def unlabeled_curve(self) -> pd.DataFrame:
        outcomes = self._collection.iterate_outcomes(VariantKind.UNLABELED)
        return tables.build_unlabeled_curve(outcomes, self._scorer)

    @cached_property
    def validations(self) -> dict[str, Validation]:
        return read_validations(self._store, self.final_units)

    @cached_property
    def cutoffs(self) -> pd.DataFrame:
        return build_cutoff_table(self)

    @cached_property
    def predictive_values(self) -> pd.DataFrame:
        return build_predictive_value_table(self)

    @cached_property
    def decision_curves(self) -> pd.DataFrame:
        return build_decision_curve_table(self)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return build_calibration_table(self)

    @cached_property
    def validation(self) -> pd.DataFrame:
        return build_validation_table(self)

    @cached_property
    def validation_comparisons(self) -> pd.DataFrame:
        return build_validation_comparison_table(self)

    @cached_property
    def availability(self) -> pd.DataFrame:
        return build_availability_table(self)

    @cached_property
    def modality_contributions(self) -> pd.DataFrame:
        return build_contribution_table(self)

    @cached_property
    def participant_flow(self) -> pd.DataFrame:
        return build_flow_table(self)

    @cached_property
    def panels(self) -> pd.DataFrame:
        return self._panel_tables.build_marker_table()

    @cached_property
    def panel_comparisons(self) -> pd.DataFrame:
        return self._panel_tables.build_comparison_table()

    @cached_property
    def equations(self) -> pd.DataFrame:
        return self._panel_tables.build_equation_table()

    @cached_property
    def selected_features(self) -> pd.DataFrame:
        return build_selection_table(self)

    @cached_property
    def learning_curve(self) -> pd.DataFrame:
        return build_learning_curve(self._store, self._collection, self._scorer)

    @property
    def caption(self) -> str:
        return formatting.format_caption(self.settings.demo, self.excluded_members)

    def get_classifier_title(self, classifier: str) -> str:
        """Return the full name of a classifier, of `auto` or of `ensemble`."""
        if classifier in COMBINED_TITLES:
            return COMBINED_TITLES[classifier]
        titles = {name: entry.title or name for name, entry in self.classifiers.items()}
        return formatting.disambiguate_titles(titles)[classifier]

    def is_control(self, features: str) -> bool:
        """Return whether a feature set serves as a control. A study of controls alone has none."""
        return self._scores.is_control(features)

    def is_panel(self, features: str) -> bool:
        """Return whether a feature set is one of the panels of `--panel`."""
        return self._scores.is_panel(features)

    def pool_predictions(self, key: SeriesKey) -> Predictions | None:
        """Return the held-out predictions of a series over all splits, or None if it has none."""
        parts = [unit.predictions for unit in self.units[key]]
        return Predictions.concatenate(parts) if parts else None

    def compute_row_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return weights for these cohort `rows` that add up to one for each subject."""
        return self._scorer.compute_row_weights(rows)

    def compute_metrics(
        self, task: str, predictions: Predictions, class_priors: Sequence[float] | None = None
    ) -> dict[str, float]:
        """Return every metric, with each subject counting once and NaN where it is undefined.

        Parameters
        ----------
        task : str
        predictions : Predictions
            For rows of this study's cohort.
        class_priors : sequence of float, optional
            Each class's share of the training subjects. By default, its share of the task.
        """
        if class_priors is None:
            class_priors = self._scorer.compute_class_priors(task, self.labels[task])
        scores = self._scorer.score_predictions(task, predictions, class_priors)
        return {name: score.value for name, score in scores.items()}

    def select_shared_splits(
        self, keys: Sequence[SeriesKey], metric: str = RANKING_METRIC
    ) -> tuple[list[SeriesKey], list[str]]:
        """Return those of one task's `keys` that finished enough splits, and the shared splits."""
        self._check_metric(metric)
        return self._scores.select_shared_splits(keys, metric)

    def estimate_score(
        self, key: SeriesKey, metric: str = PRIMARY_METRIC, splits: Sequence[str] | None = None
    ) -> Estimate:
        """Return the mean of a series with its interval, on `splits` or on all that it finished."""
        self._check_metric(metric)
        return self._scores.estimate_score(key, metric, splits)

    def estimate_difference(
        self,
        a: SeriesKey,
        b: SeriesKey,
        metric: str = RANKING_METRIC,
        splits: Sequence[str] | None = None,
    ) -> Estimate:
        """Return `a` minus `b`, two series of one task, on those of `splits` that both finished."""
        self._check_metric(metric)
        return self._scores.estimate_difference(a, b, metric, splits)

    def chosen(self, task: str, features: str, classifier: str) -> dict[str, dict[str, Any]]:
        """Return each hyperparameter's value by split, with a dict such as `weights` flattened."""
        return hyperparameters.collect_params(self.units[SeriesKey(task, features, classifier)])

    def summarize_params(self, key: SeriesKey) -> dict[str, str]:
        """Return each hyperparameter's median over the splits as text, or its commonest value."""
        return hyperparameters.summarize_params(self.units[key])

    def model(
        self, task: str, classifier: str | Classifier, features: str | None = None
    ) -> "Model":
        """Refit a final model from the stored rows, and check it against its stored predictions.

        Parameters
        ----------
        task : str
        classifier : str or Classifier
            A name, or the record of a classifier that is not installed.
        features : str, optional
            By default, the study's first feature set.
        """
        from harness.results.final_models import load_final_model

        record = classifier if isinstance(classifier, Classifier) else None
        name = classifier.name if isinstance(classifier, Classifier) else classifier
        key = SeriesKey(task, features or self.settings.features[0], name)
        return load_final_model(self._store, self._registry, self.final_units, key, record)

    def table(self, metric: str = PRIMARY_METRIC) -> pd.DataFrame:
        """Return (features, classifier) by task titles, with `metric` as "mean ± SD" text."""
        self._check_metric(metric)
        return formatting.format_score_table(self.summary, metric, self.series_order, self.tasks)

    def _check_metric(self, metric: str) -> None:
        known_names = self._scorer.list_metric_names()
        if metric not in known_names:
            raise make_unknown_name_error("metric", metric, known_names)

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.table().to_string()}"

    def _repr_html_(self) -> str:
        return formatting.format_html_table(self.caption, self.table())


def load_results(
    directory: str | Path, *, plugin: str | Path | Sequence[str | Path] = ()
) -> Results:
    """Open a results directory. Nothing in it, or named in it, is executed.

    Parameters
    ----------
    directory : str or Path
    plugin : path or sequence of paths
        Plugin files, for metrics and classifiers that are not installed.
    """
    paths = [plugin] if isinstance(plugin, str | Path) else plugin
    plugin_files = [str(path) for path in paths]
    registry = discover_plugins(plugin_files) if plugin_files else get_default_registry()
    return Results(ResultsStore(Path(directory).resolve()), registry)
