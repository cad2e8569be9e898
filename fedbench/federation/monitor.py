"""The record of a training, round by round."""

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.errors import DivergedError
from fedbench.data.prepare import Prepared
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Metrics, Scores, summarise
from fedbench.evaluation.tally import tally
from fedbench.models.kinds import Iterative
from fedbench.models.learner import Learner

CURVES = ("accuracy", "balanced_accuracy", "macro_f1", "log_loss", "brier", "ece", "f1", "recall")


def check_finite(values: np.ndarray, round: int) -> None:
    if not np.isfinite(values).all():
        raise DivergedError(f"Training diverged in round {round}. A lower train.lr may help.")


class Monitor:
    def __init__(self, data: Prepared, model: Iterative, learner: Learner) -> None:
        self.data, self.model, self.learner = data, model, learner
        self.history: list[Record] = []

    def record(self, round: int, weights: Vector, training: Metrics) -> Metrics:
        """Score the round's weights. Only the validation metrics are returned: test rows choose nothing."""
        check_finite(weights, round)
        self.history += [(round, "train", "all", metric, value) for metric, value in training.items()]
        validation = self._score(round, weights, "validation", self.data.validation)
        self._score(round, weights, "test", self.data.test)
        return validation

    def _score(self, round: int, weights: Vector, part: str, rows: slice) -> Metrics:
        x, y = self.data.x[rows], self.data.y[rows]
        scores = Scores.of(self.model.logits(self.learner.outputs(weights, x), x))
        check_finite(scores.p, round)
        metrics = summarise(tally(y, scores.p, scores.predicted), self.data.classes)
        self.history += [(round, part, "all", name, metrics[name]) for name in CURVES if name in metrics]
        return metrics
