import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from tests.helpers import PUBLIC_DATA_DIRECTORY, evaluate_held_out_units, requires_public_tables


@requires_public_tables
@pytest.mark.parametrize("classifier", ["s3vm", "mlaprls-select", "dws-lgb"])
def test_classifier_reaches_plasma_balanced_accuracy(classifier):
    units = evaluate_held_out_units(
        PUBLIC_DATA_DIRECTORY / "plasma.csv",
        tasks="ad-hc",
        split_column="fold",
        classifiers=classifier,
        trials=9,
    )
    predictions = [unit.predictions for unit in units]
    accuracies = [balanced_accuracy_score(part.y_true, part.y_pred) for part in predictions]
    assert np.mean(accuracies) >= 0.75
