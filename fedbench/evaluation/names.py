"""Every metric that `results.csv` can hold, with the words that a table or an axis uses for it."""

LABELS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "weighted_precision": "Weighted precision",
    "weighted_recall": "Weighted recall",
    "auc": "AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "ece": "ECE",
    "false_alarm_rate": "False-alarm rate",
    "miss_rate": "Miss rate",
    "rows": "Rows",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "tn": "True negatives",
    "fp": "False positives",
    "fn": "False negatives",
    "tp": "True positives",
    "time": "Virtual time (s)",
    "bytes_up": "Bytes up",
    "bytes_down": "Bytes down",
    "arrival_share": "Share of arrivals",
    "rounds_to_target": "Rounds to target",
    "time_to_target": "Virtual time to target (s)",
    "bytes_to_target": "Bytes to target",
    "weight_shift": "Weight shift",
    "threshold": "Threshold",
    "jsd": "Feature JSD (bits)",
    "label_jsd": "Label JSD (bits)",
    "cost": "Routing cost (Mbit)",
}
LATE = ("f1", "recall", "brier", "ece", "weight_shift")
LABELS |= {f"{name}_late_mean": f"{LABELS[name]}, late mean" for name in LATE}
LABELS |= {f"{name}_late_std": f"{LABELS[name]}, late deviation" for name in LATE}
