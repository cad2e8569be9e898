"""Federated boosted trees: sites send histograms, and the server grows the trees from their sums."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints
from fedbench.core.errors import InputError
from fedbench.federation import sums
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Method, Models
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.boosting.bins import GRID
from fedbench.models.boosting.messages import Level, Setup
from fedbench.models.boosting.server import boost
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.site import BinnedRows
from fedbench.models.kinds import MODELS
from fedbench.models.storage import from_arrays, to_arrays
from fedbench.models.trees import Trees

SURVEY, SET_UP, HISTOGRAMS, DESCEND = "survey", "set up", "histograms", "descend"


@dataclass
class Histogram(Method):
    def facts(self, plan: Plan) -> Facts:
        return Facts(("clock", "label_check", "participation", "poison"), federated=True, rounds=plan.model["trees"])

    def check(self, plan: Plan) -> None:
        if not MODELS.build(plan.model).grows_from_sums:
            raise InputError("strategy.kind=histogram grows trees. Set model.kind=boosted_trees.")

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        settings, sites = cast(Boosting, job.model), LinkedSites(job, link)
        rounds = boost(settings, len(job.classes), sites)
        trees, scored = next(rounds), 0
        for round in range(1, settings.trees + 1):
            sites.round = round
            trees += next(rounds)
            monitor.record(round, to_arrays(Trees.join(trees[scored:])) if trees[scored:] else {}, {})
            scored = len(trees)
        if len(trees) == 1:
            raise InputError("No site answered in any round, so no tree was grown. Lower participation.dropout.")
        return Models(Trees.join(trees))

    def at_site(self, job: Job, rows: Rows) -> "TreeSite":
        return TreeSite(job, rows)


@dataclass
class LinkedSites:
    """What `boost` asks for, over a link. Each sum is a round trip, and what is told travels with the next."""

    job: Job
    link: Link
    round: int = 0

    def survey(self) -> tuple[Ints, Ints]:
        features, classes = self.job.shape
        total = self.link.total(Request(SURVEY, size=classes + features * GRID))
        return total[:classes], total[classes:].reshape(features, GRID)

    def histograms(self, cells: int) -> Ints:
        return self.link.total(Request(HISTOGRAMS, self.round, size=2 * cells)).reshape(cells, 2)

    def set_up(self, setup: Setup) -> None:
        self._tell(SET_UP, setup.encode())

    def descend(self, level: Level) -> None:
        self._tell(DESCEND, level.encode())

    def _tell(self, task: str, message: bytes) -> None:
        self.link.broadcast(Request(task, self.round, arrays={"message": np.frombuffer(message, np.uint8)}))


class TreeSite:
    """It keeps each training row's place in the trees, and each held-out row's logits so far."""

    def __init__(self, job: Job, rows: Rows) -> None:
        self.rows = BinnedRows(rows.x, rows.y, len(job.classes))
        self.so_far: Floats = np.zeros(())

    def answer(self, request: Request) -> Reply:
        if request.task == SURVEY:
            class_counts, places, counts = self.rows.survey()
            return sums.sparse(places, [counts], head=class_counts)
        if request.task == HISTOGRAMS:
            cells, gradients, hessians = self.rows.histograms()
            return sums.sparse(cells, [gradients, hessians])
        message = request.arrays["message"].tobytes()
        if request.task == SET_UP:
            self.rows.set_up(Setup.decode(message))
        else:
            self.rows.descend(Level.decode(message))
        return Reply()

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        """`model` has only the new trees, so that each is walked once."""
        if model:
            self.so_far = self.so_far + from_arrays(model).logits(rows.x)
        return self.so_far
