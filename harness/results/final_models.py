"""Refit a final model from its stored parameters, and verify it. No model is ever pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from harness.data.alignment import align_table
from harness.data.cohort import Cohort
from harness.evaluation.ensemble import AUTO, ENSEMBLE
from harness.evaluation.model import Model
from harness.evaluation.records import SeriesKey, UnitResult
from harness.evaluation.stored_params import restore_params
from harness.evaluation.task_data import TaskData, prepare_fold
from harness.evaluation.unit_spec import UnitSpec
from harness.exceptions import InputError
from harness.model_selection.splits import make_final_split
from harness.plugin_api.classifier import Classifier
from harness.plugin_api.estimator_utils import build_estimator, fit_estimator
from harness.plugin_api.preprocessing import FeatureSpec, PreprocessingStep
from harness.plugin_api.registry import Registry
from harness.preprocessing.encoding import EncodedRows, RowEncoder
from harness.preprocessing.feature_sets import build_feature_spec
from harness.preprocessing.format_v1_steps import get_format_1_steps
from harness.settings import Settings
from harness.storage import format_v1
from harness.storage.results_store import ResultsStore
from harness.utils.formatting import make_unknown_name_error
from harness.utils.random import use_global_seed

# In probability. Another processor or library version changes the last digits.
MAX_REFIT_DIFFERENCE = 0.02


def load_final_model(
    store: ResultsStore,
    registry: Registry,
    final_units: Mapping[SeriesKey, UnitResult],
    key: SeriesKey,
    classifier: Classifier | None = None,
) -> Model:
    """Refit the final unit of a series on the CPU, and check it against its stored predictions.

    Parameters
    ----------
    store : ResultsStore
    registry : Registry
        The source of the code, which never comes from the results directory.
    final_units : dict
    key : SeriesKey
    classifier : Classifier, optional
        The classifier, if it is not in `registry`.
    """
    if key not in final_units:
        stored_names = ["/".join(stored_key) for stored_key in final_units]
        raise make_unknown_name_error("final model", "/".join(key), stored_names)
    unit = final_units[key]
    if key.classifier == ENSEMBLE:
        raise InputError("The ensemble has no single pipeline. Use harness.predict for it.")
    if key.classifier == AUTO:
        (member_name,) = unit.member_weights
        return load_final_model(store, registry, final_units, key._replace(classifier=member_name))

    classifier = _resolve_classifier(store.settings, registry, key.classifier, classifier)
    cohort = store.cohort
    feature_spec = build_feature_spec(cohort, key.features, store.settings)
    encoder = RowEncoder.from_cohort(cohort, feature_spec, unit.selected_features)
    data = TaskData(
        feature_spec=feature_spec,
        steps=_resolve_steps(store, registry, key.features, feature_spec),
        rows=encoder.encode_cohort(cohort),
        y=store.read_labels(key.task),
        subjects=cohort.people.group.to_numpy(),
        clusters=cohort.people.cluster.to_numpy(),
        classes=tuple(store.manifest.tasks[key.task].classes),
    )
    split = make_final_split(data.y)
    spec = UnitSpec(unit.key, data, replace(split, test=split.train), classifier, store.settings)

    assert unit.refit_spec is not None
    seed = unit.refit_spec.seed
    with use_global_seed(seed):
        fold, preprocessor = prepare_fold(data, spec.split, classifier, spec.split_seed)
    estimator = build_estimator(classifier, restore_params(classifier, unit.refit_spec), seed)
    with use_global_seed(seed):
        fit_estimator(estimator, fold)
    model = Model(
        estimator=estimator,
        calibration=unit.calibration,
        decision=store.settings.decision,
        preprocessor=preprocessor,
        classes=data.classes,
        input_names=classifier.inputs,
        encode_table=partial(_encode_table, encoder, classifier.inputs, cohort, store.settings),
    )
    _check_probabilities(unit, model.compute_probabilities(fold.X_test, fold.test_inputs))
    return model


def _encode_table(
    encoder: RowEncoder,
    input_names: Sequence[str],
    trained: Cohort,
    settings: Settings,
    table: pd.DataFrame,
) -> EncodedRows:
    columns = encoder.get_columns(input_names)
    return encoder.encode_table(align_table(table, trained, columns, settings))


def _resolve_classifier(
    settings: Settings, registry: Registry, name: str, classifier: Classifier | None
) -> Classifier:
    """Return the classifier as the study's protocol ran it."""
    classifier = classifier or registry.classifiers.get(name)
    if classifier is None:
        raise InputError(
            f"Classifier {name!r} is not installed. Install its package, pass its file with "
            "--plugin FILE, or in Python pass the Classifier itself."
        )
    skip_reason = classifier.get_skip_reason()
    if skip_reason is not None:
        raise InputError(f"Classifier {name!r} cannot be refitted: {skip_reason}.")
    protocol = registry.protocols.get(settings.protocol or "")
    return protocol.adapt(classifier) if protocol else classifier


def _resolve_steps(
    store: ResultsStore, registry: Registry, feature_set: str, feature_spec: FeatureSpec
) -> list[PreprocessingStep]:
    """Return the steps that the study ran, whatever else has been installed since."""
    if store.manifest.format == format_v1.FORMAT_VERSION:
        return get_format_1_steps(feature_spec)
    steps = []
    for entry in store.manifest.feature_sets[feature_set].steps:
        if entry.name not in registry.preprocessors:
            raise InputError(
                f"Preprocessing step {entry.name!r} is not installed. Install its package, or "
                "pass its file with --plugin FILE."
            )
        steps.append(registry.preprocessors[entry.name])
    return steps


def _check_probabilities(unit: UnitResult, y_prob: np.ndarray) -> None:
    difference = np.abs(y_prob - unit.predictions.y_prob).max()
    if difference > MAX_REFIT_DIFFERENCE:
        versions = ", ".join(f"{name} {version}" for name, version in unit.versions.items())
        raise InputError(
            f"Refitted, {unit.key.classifier} on {unit.key.task} differs from its stored "
            f"probabilities by {difference:.3f}: its code or a library has changed. Run the study "
            f"again, or install the versions that it ran with: {versions}."
        )
