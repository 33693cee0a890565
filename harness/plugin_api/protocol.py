"""A protocol plugin: a named preset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.plugin_api.classifier import Classifier


def _keep_classifier(classifier: Classifier) -> Classifier:
    return classifier


@dataclass(frozen=True)
class Protocol:
    """A preset of settings, and optionally the hyperparameters that an experiment fixes.

    Attributes
    ----------
    name : str
        What `--protocol` calls it.
    title : str
    settings : dict
        Keywords of `harness.run`. Flags override them.
    adapt : callable
        `adapt(classifier)` returns the variant to run, or the classifier itself. Adapting a
        variant again must change nothing.
    """

    name: str
    title: str
    settings: Mapping[str, Any]
    adapt: Callable[[Classifier], Classifier] = _keep_classifier
