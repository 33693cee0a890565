"""The built-in metrics, computed by scikit-learn."""

import numpy as np
from sklearn import metrics


def compute_expected_metrics(y_true, y_pred, y_prob, sample_weight=None):
    class_count = y_prob.shape[1]
    is_binary = class_count == 2
    average = "binary" if is_binary else "macro"
    scored_classes = [1] if is_binary else range(class_count)
    weights = {"sample_weight": sample_weight}
    specificities = [
        metrics.recall_score(y_true != index, y_pred != index, **weights)
        for index in scored_classes
    ]
    auc_scores = y_prob[:, 1] if is_binary else y_prob
    return {
        "balanced_accuracy": metrics.balanced_accuracy_score(y_true, y_pred, **weights),
        "accuracy": metrics.accuracy_score(y_true, y_pred, **weights),
        "sensitivity": metrics.recall_score(y_true, y_pred, average=average, **weights),
        "specificity": np.mean(specificities),
        "auc": metrics.roc_auc_score(y_true, auc_scores, multi_class="ovr", **weights),
        "f1": metrics.f1_score(y_true, y_pred, average=average, **weights),
        "mcc": metrics.matthews_corrcoef(y_true, y_pred, **weights),
        "brier": metrics.brier_score_loss(y_true, y_prob, **weights),
        "log_loss": metrics.log_loss(y_true, y_prob, **weights),
    }
