import numpy as np
import pytest
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from harness.preprocessing.absence_tests import COLUMN_ALPHA, find_label_associated_absence

y = np.arange(200) % 2


def find_associated(is_missing, labels=y):
    return find_label_associated_absence(is_missing, labels, np.zeros(is_missing.shape[1]))


@pytest.mark.parametrize("class_count", [2, 3])
def test_find_label_associated_absence_equals_chi_square_test_for_one_column(class_count):
    labels = np.arange(200) % class_count
    for is_missing in np.random.default_rng(0).random((40, 200)) < 0.2 + 0.05 * labels:
        p_value = chi2_contingency(crosstab(is_missing, labels).count, correction=False).pvalue
        assert find_associated(is_missing[:, None], labels)[0] == (p_value < COLUMN_ALPHA)


@pytest.mark.parametrize("direction_count", [1, 2])
def test_find_label_associated_absence_pools_weak_associations(direction_count):
    is_raised = y[:, None] == np.arange(100) % direction_count
    is_missing = np.random.default_rng(0).random((200, 100)) < 0.08 + 0.05 * is_raised
    assert find_associated(is_missing).all()


def test_find_label_associated_absence_seldom_flags_random_absence():
    tables = np.random.default_rng(0).random((50, 200, 20)) < 0.2
    assert np.mean([find_associated(is_missing) for is_missing in tables]) < 0.3
