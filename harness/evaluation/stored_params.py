"""Convert a model's parameters to values that can be stored, and back."""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.evaluation.records import RefitSpec
from harness.model_selection.trials import TrialRecord, replay_trial
from harness.plugin_api.classifier import Classifier, Params


def build_refit_spec(params: Params, seed: int, trial: TrialRecord | None) -> RefitSpec:
    """Return what is needed to build an estimator with `params` again."""
    literal_params = {}
    opaque_params = []
    for name, value in params.items():
        text = repr(_convert_numpy_scalars(value))
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            opaque_params.append(name)
        else:
            literal_params[name] = text
    return RefitSpec(seed, literal_params, tuple(opaque_params), trial)


def restore_params(classifier: Classifier, refit_spec: RefitSpec) -> Params:
    """Return the stored parameters. Only a value that is not plain data needs the search space."""
    params = {name: ast.literal_eval(text) for name, text in refit_spec.literal_params.items()}
    if not refit_spec.opaque_params:
        return params
    current_params = dict(classifier.refit)
    if refit_spec.trial is not None:
        current_params |= replay_trial(classifier, refit_spec.trial)
    return params | {name: current_params[name] for name in refit_spec.opaque_params}


def convert_to_json(value: Any) -> Any:
    """Return a parameter as a JSON value, for reading. An object becomes its `repr`."""
    if isinstance(value, Mapping):
        return {str(name): convert_to_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [convert_to_json(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    return repr(value)


def _convert_numpy_scalars(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is dict:
        return {
            _convert_numpy_scalars(name): _convert_numpy_scalars(item)
            for name, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(_convert_numpy_scalars(item) for item in value)
    return value
