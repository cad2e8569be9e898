"""Independent values to test against."""

import numpy as np
from sklearn import metrics


def sklearn_metrics(y, p, predicted):
    """Class 0 is normal."""
    binary = p.shape[1] == 2
    return {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "macro_f1": metrics.f1_score(y, predicted, average="macro"),
        "weighted_precision": metrics.precision_score(y, predicted, average="weighted", zero_division=0),
        "weighted_recall": metrics.recall_score(y, predicted, average="weighted"),
        "auc": metrics.roc_auc_score(y, p[:, 1] if binary else p, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p[:, 1] if binary else p),
        "false_alarm_rate": np.mean(predicted[y == 0] != 0),
        "miss_rate": np.mean(predicted[y != 0] == 0),
        "rows": len(y),
    }
