"""Late fusion of incomplete modalities: search space and registration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from harness import Classifier, Params, hookimpl

if TYPE_CHECKING:
    from optuna import Trial

    from harness_plugins.fusion.estimator import FusionClassifier

POWERS = (0.0, 0.5, 1.0, 2.0)


def build_fusion(**params: Any) -> FusionClassifier:
    """Return an unfitted `FusionClassifier` with `params`."""
    from harness_plugins.fusion.estimator import FusionClassifier

    return FusionClassifier(**params)


def suggest_fusion_params(trial: Trial) -> Params:
    """Suggest `power`. The estimator itself chooses each modality's ridge and weight."""
    return {"power": trial.suggest_categorical("power", POWERS)}


@hookimpl
def harness_classifiers() -> list[Classifier]:
    """Register ``fusion``."""
    fusion = Classifier(
        name="fusion",
        title="Modality fusion",
        build=build_fusion,
        space=suggest_fusion_params,
        default=False,
        inputs=("missing",),
        handles_incomplete=True,
    )
    return [fusion]
