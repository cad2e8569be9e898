"""A membership audit: how well a row's loss tells training rows from test rows (Yeom et al., 2018)."""

import numpy as np

from fedbench.core.arrays import Floats, Ints
from fedbench.evaluation.metrics import NAN, Metrics, binary_auc, log_odds

FALSE_POSITIVES = 0.01


def confidence(logits: Floats, y: Ints) -> Floats:
    """The log-odds of each row's own class. It ranks rows as the loss does, and never saturates."""
    odds = np.empty(len(y))
    for c in np.unique(y):
        odds[y == c] = log_odds(logits[y == c], c)
    return odds


def membership(members: Floats, others: Floats) -> Metrics:
    """0.5 and 0.01 are chance."""
    if not len(members) or not len(others):
        return {"membership_auc": NAN, "membership_tpr": NAN}
    is_member = np.arange(len(members) + len(others)) < len(members)
    bar = np.sort(others)[-1 - int(FALSE_POSITIVES * len(others))]
    return {
        "membership_auc": binary_auc(is_member, np.concatenate([members, others])),
        "membership_tpr": float(np.mean(members > bar)),
    }
