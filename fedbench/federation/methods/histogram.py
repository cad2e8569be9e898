"""Federated boosted trees: sites send histograms, and the server grows the trees from their sums."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints
from fedbench.core.errors import InputError
from fedbench.federation import sums
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Method, Models
from fedbench.federation.methods.block_survey import BLOCK_TASKS, answer_by_blocks, survey_by_blocks
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.boosting.bins import GRID
from fedbench.models.boosting.messages import Level, Setup
from fedbench.models.boosting.server import boost
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.site import BinnedRows
from fedbench.models.boosting.stopping import LossChanges, Stopping
from fedbench.models.kinds import MODELS
from fedbench.models.storage import from_arrays, to_arrays
from fedbench.models.trees import Trees

SURVEY, SET_UP, HISTOGRAMS, TOTALS, DESCEND, LOSSES = "survey", "set up", "histograms", "totals", "descend", "losses"


@dataclass
class Histogram(Method):
    needs_only_sums = True

    def facts(self, plan: Plan) -> Facts:
        rounds = plan.model["trees"]  # at most: with `patience`, each seed stops where it will
        # Only where it is set, so that unmasked trees keep the facts that earlier results stored.
        masks = ("privacy.secure_sum",) if plan.privacy.secure_sum else ()
        return Facts(("clock", "label_check", "participation", "poison", *masks), federated=True, rounds=rounds)

    def check(self, plan: Plan) -> None:
        if not MODELS.build(plan.model).grows_from_sums:
            raise InputError("strategy.kind=histogram grows trees. Set model.kind=boosted_trees.")

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        settings, sites = cast(Boosting, job.model), LinkedSites(job, link)
        rounds = boost(settings, len(job.classes), sites)
        trees, ends = next(rounds), [0]  # how many trees there were after each round
        stopping = Stopping(sites.class_counts, settings.class_weight)
        for round, grown in enumerate(rounds, 1):
            trees += grown
            new = trees[ends[-1] :]
            monitor.record(round, to_arrays(Trees.join(new)) if new else {}, {})
            ends.append(len(trees))
            if settings.patience:
                stopping.add(sites.loss_changes())
                if round - stopping.best >= settings.patience:
                    break
        if len(trees) == 1:
            raise InputError("No site answered in any round, so no tree was grown. Lower participation.dropout.")
        return Models(Trees.join(trees[: ends[stopping.best if settings.patience else round]]))

    def at_site(self, job: Job, rows: Rows) -> "TreeSite":
        return TreeSite(job, rows)


class LinkedSites:
    """What `boost` asks for, over a link. Each sum is a round trip, and what is told travels with the next."""

    def __init__(self, job: Job, link: Link) -> None:
        self.job, self.link, self.round = job, link, 0

    def survey(self) -> tuple[Ints, Ints]:
        features, classes = self.job.shape
        if self.job.plan.privacy.secure_sum:
            self.class_counts, grid = survey_by_blocks(self.link, features, classes)
            return self.class_counts, grid
        total = self.link.total(Request(SURVEY, size=classes + features * GRID, columns=1))
        self.class_counts = total[:classes].copy()
        return self.class_counts, total[classes:].reshape(features, GRID)

    def histograms(self, round: int, cells: int) -> Ints:
        self.round = round
        return self.link.total(Request(HISTOGRAMS, round, size=2 * cells, columns=2)).reshape(cells, 2)

    def totals(self, nodes: int) -> Ints:
        return self.link.total(Request(TOTALS, self.round, size=2 * nodes, columns=2)).reshape(nodes, 2)

    def loss_changes(self) -> Ints:
        """Rounds by classes. Sites without training rows are outside the link's count, so they are asked apart."""
        request = Request(LOSSES, self.round, size=self.round * len(self.job.classes), columns=1)
        total = self.link.total(request)
        if not all(site.rows for site in self.link.sites):
            total = total + self.link.total(replace(request, counted=False))
        return total.reshape(self.round, -1)

    def set_up(self, setup: Setup) -> None:
        self._tell(SET_UP, setup.encode())

    def descend(self, level: Level) -> None:
        self._tell(DESCEND, level.encode())

    def _tell(self, task: str, message: bytes) -> None:
        self.link.broadcast(Request(task, self.round, arrays={"message": np.frombuffer(message, np.uint8)}))


class TreeSite:
    """It keeps each training row's place in the trees, and each held-out row's logits so far."""

    def __init__(self, job: Job, rows: Rows) -> None:
        self.settings = cast(Boosting, job.model)
        self.rows = BinnedRows(rows.x, rows.y, len(job.classes), self.settings)
        self.so_far: Floats = np.zeros(())
        self.losses = LossChanges(len(job.classes))

    def answer(self, request: Request) -> Reply:
        if request.task == SURVEY:
            class_counts, places, counts = self.rows.survey()
            return sums.sparse(places, [counts], head=class_counts)
        if request.task in BLOCK_TASKS:
            return answer_by_blocks(self.rows.survey(), request)
        if request.task in (HISTOGRAMS, TOTALS):
            cells, *columns = self.rows.totals() if request.task == TOTALS else self.rows.histograms(request.round)
            return (sums.sparse if self.settings.gradient_bits is None else sums.packed)(cells, columns)
        if request.task == LOSSES:
            return self._losses(request)
        message = request.arrays["message"].tobytes()
        if request.task == SET_UP:
            self.rows.set_up(Setup.decode(message, self.rows.classes))
        else:
            self.rows.descend(Level.decode(message))
        return Reply()

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        """`model` has only the new trees, so that each is walked once. A site that trains was told them already."""
        if model:
            self.so_far = self.so_far + from_arrays(model).logits(rows.x)
        if self.settings.patience:
            validation = slice(rows.ends[len(rows.ends) // 2 - 1])
            self.losses.add_round(self.so_far[validation], rows.y[validation])
        return self.so_far

    def _losses(self, request: Request) -> Reply:
        if len(self.rows.y) and not request.counted:  # a site that trains pays for its reply
            cells = changes = np.zeros(0, np.int64)
        else:
            cells, changes = self.losses.take()
        return sums.sparse(cells, [changes])
