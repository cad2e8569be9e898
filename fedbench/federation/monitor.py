"""The record of a training, round by round."""

from collections.abc import Callable

import numpy as np

from fedbench.core.arrays import Ints, Vector
from fedbench.core.errors import DivergedError
from fedbench.data.prepare import Prepared
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Metrics, Scores, auc, summarise
from fedbench.evaluation.tally import tally
from fedbench.models.base import Iterative
from fedbench.models.learner import Learner

CURVES = ("accuracy", "balanced_accuracy", "macro_f1", "log_loss", "brier", "ece", "f1", "recall", "auc")


def check_finite(values: np.ndarray, round: int) -> None:
    if not np.isfinite(values).all():
        raise DivergedError(f"Training diverged in round {round}. A lower train.lr may help.")


Stop = Callable[[list[Record]], bool]  # sees one round's validation records, and says whether to give up


class StoppedError(Exception):
    """A training was given up. Its one argument is the record so far."""


class Monitor:
    def __init__(self, data: Prepared, model: Iterative, learner: Learner, stop: Stop | None) -> None:
        self.data, self.model, self.learner, self.stop = data, model, learner, stop
        self.history: list[Record] = []
        self.parts = {"validation": data.validation, "test": data.test}
        self.domains = {part: data.domains(rows) for part, rows in self.parts.items()}

    def record(self, round: int, weights: Vector, training: Metrics) -> float:
        """Score the round's weights. Only the validation loss is returned: test rows choose nothing."""
        check_finite(weights, round)
        self.history += [(round, "train", "all", metric, value) for metric, value in training.items()]
        start = len(self.history)
        loss = self._score(round, weights, "validation")
        if self.stop and self.stop(self.history[start:]):
            raise StoppedError(self.history)
        self._score(round, weights, "test")
        return loss

    def _score(self, round: int, weights: Vector, part: str) -> float:
        x, y = self.data.x[self.parts[part]], self.data.y[self.parts[part]]
        scores = Scores.of(self.model.logits(self.learner.outputs(weights, x), x))
        check_finite(scores.p[:, 0], round)  # one logit that is not finite spoils its whole row
        scoped = {"all": self._measure(y, scores)}
        scoped |= {scope: self._measure(y[rows], scores.take(rows)) for scope, rows in self.domains[part].items()}
        self.history += [
            (round, part, scope, name, m[name]) for scope, m in scoped.items() for name in CURVES if name in m
        ]
        return scoped["all"]["log_loss"] if self.model.probabilistic else 1 - scoped["all"]["auc"]

    def _measure(self, y: Ints, scores: Scores) -> Metrics:
        if not self.model.probabilistic:  # it has no threshold yet, so only its ranking can be judged
            return {"auc": auc(y, scores)}
        return summarise(tally(y, scores.p, scores.predicted), self.data.classes)
