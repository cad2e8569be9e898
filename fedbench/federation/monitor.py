"""The record of a training, round by round."""

from collections.abc import Callable

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.errors import DivergedError
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Metrics, Scoped
from fedbench.evaluation.table import METRICS
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays
from fedbench.federation.plan import Job
from fedbench.federation.scoring import score
from fedbench.federation.set_aside import diverged

Stop = Callable[[list[Record]], bool]  # sees one round's validation records, and says whether to give up


class StoppedError(Exception):
    """A training was given up. Its one argument is the record so far."""


def check_finite(weights: Vector, round: int) -> None:
    if not np.isfinite(weights).all():
        raise diverged(round)


class Monitor:
    def __init__(self, job: Job, link: Link, stop: Stop | None = None, masked: bool = False) -> None:
        self.job, self.link, self.stop, self.masked = job, link, stop, masked
        self.history: list[Record] = []

    def record(self, round: int, model: Arrays, training: Metrics) -> float:
        """Have the sites score the round's model. Only the validation loss is returned: test rows choose nothing."""
        try:
            scores = score(self.job, self.link, round, model, self.masked)
        except DivergedError:
            raise diverged(round) from None
        self.history += [(round, "train", "all", *item) for item in (training | self.link.spent()).items()]
        validation = _records(round, "validation", scores["validation"])
        self.history += validation
        if self.stop and self.stop(validation):
            raise StoppedError(self.history)
        self.history += _records(round, "test", scores["test"])
        overall = scores["validation"]["all"]
        return overall["log_loss"] if self.job.model.probabilistic else 1 - overall["auc"]


def _records(round: int, part: str, scoped: Scoped) -> list[Record]:
    curves = [name for name, metric in METRICS.items() if metric.curve]
    return [(round, part, scope, name, m[name]) for scope, m in scoped.items() for name in curves if name in m]
