"""A run's alarms on the attacks that `data.unseen` concerns."""

import numpy as np

from fedbench.data.prepare import Prepared
from fedbench.data.settings import EACH
from fedbench.evaluation.metrics import Scores
from fedbench.evaluation.unseen import AttackCounts
from fedbench.federation.training import Training
from fedbench.runs.deciding import build_detector, whose
from fedbench.runs.expand import Run


def count_turn(run: Run, data: Prepared, training: Training) -> list[AttackCounts]:
    """A turn of `each` is there for its one attack, so nothing else is measured or kept of it."""
    scores = build_detector(run, data, training).score(data.x[data.test], whose(run, data).iloc[data.test])
    return count_unseen(run, data, scores)


def count_unseen(run: Run, data: Prepared, scores: Scores) -> list[AttackCounts]:
    """Those that were kept out. The run that has them all counts each, as what its turns are compared with."""
    if not run.settings.data.unseen:
        return []
    kept_out = run.settings.data.unseen != EACH
    label, attack = data.meta["label"].array, data.y >= data.classes.normal
    alarm, normal = scores.predicted >= data.classes.normal, ~attack[data.test]
    counts = []
    for name in label[data.meta["unseen"].to_numpy() if kept_out else attack].unique():
        own = np.asarray(label == name)
        masks = own[data.train], own[data.test], own[data.test] & alarm, normal, normal & alarm
        counts.append(AttackCounts(name, run.held_out, kept_out, *(int(mask.sum()) for mask in masks)))
    return counts
