import math

import numpy as np

from harness import Classifier, Shape
from harness.evaluation.stored_params import build_refit_spec, restore_params
from harness.model_selection.trials import TrialRecord

TRIAL = TrialRecord({"link": 1.0}, 0, Shape(9, 9, 2, {}))


def test_restore_params_keeps_types_without_search_space():
    params = {"class_weight": {0: 1, 1: np.int64(3)}, "sizes": (8, 4), "C": np.float64(0.1) / 3}
    changed_classifier = Classifier("changed", dict, space=lambda trial: 1 / 0)
    assert restore_params(changed_classifier, build_refit_spec(params, 0, TRIAL)) == params


def test_restore_params_replays_only_opaque_values():
    def suggest_params(trial):
        name = trial.suggest_categorical("link", ["exp", "log"])
        return {"link": getattr(math, name), "C": "changed since"}

    refit_spec = build_refit_spec({"link": math.log, "C": 2.0}, 0, TRIAL)
    restored = restore_params(Classifier("linked", dict, suggest_params), refit_spec)
    assert restored == {"link": math.log, "C": 2.0}
