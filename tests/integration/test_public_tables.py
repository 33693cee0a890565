import pytest

from harness.plugin_api.registry import get_default_registry
from tests.helpers import (
    PUBLIC_DATA_DIRECTORY,
    compute_mean_auc,
    evaluate_held_out_units,
    requires_public_tables,
)

DEFAULT_CLASSIFIERS = [
    name for name, classifier in get_default_registry().classifiers.items() if classifier.default
]


@requires_public_tables
@pytest.mark.parametrize("classifier", DEFAULT_CLASSIFIERS)
def test_default_classifier_learns_plasma_table(classifier):
    units = evaluate_held_out_units(
        PUBLIC_DATA_DIRECTORY / "plasma.csv",
        tasks="ad-hc",
        split_column="fold",
        classifiers=classifier,
        trials=3,
    )
    assert compute_mean_auc(units) > 0.78
