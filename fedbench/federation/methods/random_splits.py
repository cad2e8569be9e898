"""Random trees over a link: a few sums of counts, then one sum a tree, each with noise if there is a budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import cast

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Vector
from fedbench.core.errors import InputError
from fedbench.core.seeds import generator, random_state
from fedbench.evaluation.metrics import Metrics
from fedbench.federation import sums
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Method, Models
from fedbench.federation.mods import Mod
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.federation.skellam import epsilon_of, skellam, variance_for
from fedbench.models.random_trees.server import SumNoise, grow
from fedbench.models.random_trees.settings import CLIP, SURVEYS, UNIT, RandomSplitting
from fedbench.models.random_trees.site import LeafRows
from fedbench.models.storage import from_arrays, to_arrays
from fedbench.models.trees import Trees

COUNTS, LEAVES, TREE = "bin counts", "leaf sums", "tree"


@dataclass
class RandomSplits(Method):
    """What `strategy.kind=histogram` is for random trees."""

    needs_only_sums = True

    def facts(self, plan: Plan) -> Facts:
        reads = ("clock", "label_check", "participation", "poison", "privacy")
        return Facts(reads, federated=True, rounds=plan.model["trees"])

    def check(self, plan: Plan) -> None:
        if plan.privacy.clip is not None:
            raise InputError(f"Random trees always clip each row at {CLIP}. Set privacy.clip=null.")

    def check_job(self, job: Job) -> None:
        noise_variance(job)

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        sites = LinkedLeaves(job, link)
        splits = random_state(job.seed, "fit", 0)  # the central model's, so that the two differ only by noise
        trees, scored = [], 0
        for round, tree in enumerate(grow(_settings(job), job.shape, sites, _noise(job, link), splits)):
            trees.append(tree)
            if round:
                monitor.record(round, to_arrays(Trees.join(trees[scored:])), {})
                scored = len(trees)
        return Models(Trees.join(trees))

    def at_site(self, job: Job, rows: Rows) -> "LeafSite":
        return LeafSite(job, rows)

    def mods(self, job: Job) -> list[Mod]:
        return [] if job.plan.privacy.epsilon is None else [SkellamNoise(job)]


def _settings(job: Job) -> RandomSplitting:
    return cast(RandomSplitting, job.model)


def _noise(job: Job, link: Link) -> SumNoise:
    """Under a secure sum the sites share one noise. Otherwise each that answers adds it all."""
    answering = (1, 1) if job.plan.privacy.secure_sum else (sum(site.rows > 0 for site in link.sites), link.cohort)
    return SumNoise(*(sqrt(sites * noise_variance(job)) for sites in answering))


def noise_variance(job: Job) -> float:
    """What every sum needs, for the whole training to keep within ε."""
    privacy = job.plan.privacy
    if privacy.epsilon is None:
        return 0.0
    return variance_for(_settings(job).squared_sensitivity(job.features), privacy.epsilon, privacy.delta)


class LinkedLeaves:
    def __init__(self, job: Job, link: Link) -> None:
        self.link, self.classes, self.round = link, len(job.classes), 0

    def counts(self, edges: Sequence[Vector]) -> Ints:
        arrays = {"edges": np.concatenate(edges), "ends": np.cumsum(list(map(len, edges)), dtype=np.int32)}
        return self.link.total(Request(COUNTS, size=self.classes + len(arrays["edges"]) + len(edges), arrays=arrays))

    def leaf_sums(self, round: int, features: Ints, edges: Vector) -> Ints:
        self.round, size = round, (2 * self.classes) << len(features)
        return self.link.total(Request(LEAVES, round, size, arrays={"features": features, "edges": edges}))

    def add_tree(self, features: Ints, edges: Vector, values: Array) -> None:
        self.link.broadcast(Request(TREE, self.round, arrays={"features": features, "edges": edges, "values": values}))


class LeafSite:
    def __init__(self, job: Job, rows: Rows) -> None:
        self.rows = LeafRows(rows.x, rows.y, len(job.classes), _settings(job).count_weight(job.features))
        self.so_far: Floats = np.zeros(())  # each held-out row's logits

    def answer(self, request: Request) -> Reply:
        arrays = request.arrays
        if request.task == COUNTS:
            return sums.dense(self.rows.counts(np.split(arrays["edges"], arrays["ends"][:-1])))
        if request.task == LEAVES:
            return sums.dense(self.rows.leaf_sums(request.round, arrays["features"], arrays["edges"]))
        self.rows.add_tree(arrays["features"], arrays["edges"], arrays["values"])
        return Reply()

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        """`model` has only the new trees."""
        self.so_far = self.so_far + from_arrays(model).logits(rows.x)
        return self.so_far


class SkellamNoise(Mod):
    """Adds the noise to each sum of training rows, and gives no more of them than the budget covers."""

    def __init__(self, job: Job) -> None:
        self.job, self.variance = job, noise_variance(job)
        self.allowed = {COUNTS: SURVEYS, LEAVES: _settings(job).trees}
        self.given = dict.fromkeys(self.allowed, 0)
        self.share = 0.0  # of the noise, for the reply under way

    def on_rows(self, rows: Rows) -> Rows:
        self.seed = rows.noise_seed
        return rows

    def on_request(self, request: Request) -> Request:
        self.share = 0.0
        if request.task in self.allowed:
            if self.given[request.task] == self.allowed[request.task]:
                raise InputError(f"privacy.epsilon is spent, so this site gives no more {request.task}.")
            self.given[request.task] += 1
            # Only the site's own masking says how many share it.
            self.share = 1 / request.values["sites"] if self.job.plan.privacy.secure_sum else 1.0
        return request

    def on_reply(self, reply: Reply) -> Reply:
        if not self.share:
            return reply
        exact, variance = reply.arrays["dense"], self.share * self.variance
        return sums.dense(exact + skellam(self._generator(variance), variance, len(exact)))

    def _generator(self, variance: float) -> np.random.Generator:
        """A new one for each sum. The variance is in its key, or two budgets would draw the same noise, scaled."""
        if self.seed is None:
            return np.random.default_rng()
        return generator(self.seed, "noise", round(variance), self.given[COUNTS], self.given[LEAVES])

    def measured(self) -> Metrics:
        survey = _settings(self.job).survey_sensitivity(self.job.features)
        squared = self.given[COUNTS] * survey**2 + self.given[LEAVES] * UNIT**2
        epsilon = epsilon_of(squared, self.variance, self.job.plan.privacy.delta)
        return {"epsilon": epsilon, "noise_multiplier": sqrt(self.variance) / UNIT, "steps": float(self.given[LEAVES])}
