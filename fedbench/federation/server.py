"""What a strategy may ask of the server that runs it."""

from functools import cached_property
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from fedbench.core.arrays import Array, Vector
from fedbench.core.errors import InputError
from fedbench.core.seeds import key
from fedbench.evaluation.metrics import Scores, auc, measure
from fedbench.federation.plan import Job
from fedbench.federation.rows import Rows
from fedbench.models.learner import Held

if TYPE_CHECKING:
    from fedbench.federation.strategies import Update


class Server:
    """What `Strategy.begin_with` is given. fedbench builds it.

    Attributes:
        layers: The shape of each shared array by name, in the order of the flat weights, such as
            `{"hidden1.kernel": (22, 64), "hidden1.bias": (64,), ...}`.

    Example:
        >>> class BestOnly(Strategy):
        ...     def begin_with(self, server):
        ...         self.server = server
        ...
        ...     def aggregate(self, weights, updates):
        ...         return min((u.weights for u in updates), key=lambda w: self.server.score(w)["log_loss"])
    """

    def __init__(self, job: Job, trusted: Rows) -> None:
        self._job, self._trusted = job, trusted
        self._private = job.sharing.private(job.initial)
        self._aside: set[int] = set()  # clients, in the current call of `aggregate`
        self._buffers: Vector | None = None  # a robust strategy's, in place of the round's mean
        self._bad_replies = 0  # in the current round
        self.layers: dict[str, tuple[int, ...]] = {layer.name: layer.shape for layer in job.sharing.layers}

    def split(self, weights: Vector) -> dict[str, Array]:
        """A flat vector, layer by layer.

        Args:
            weights: Weights or a delta, of shape (weights,).

        Returns:
            A view for each of `layers`, in its shape. Writing to a view changes the vector.

        Raises:
            ValueError: If the vector has another shape.
        """
        self._check(weights, "split")
        parts = np.split(weights, np.cumsum([prod(shape) for shape in self.layers.values()])[:-1])
        return {name: part.reshape(shape) for (name, shape), part in zip(self.layers.items(), parts, strict=True)}

    @cached_property
    def _held(self) -> Held:
        return Held(self._trusted.x)

    def score(self, weights: Vector) -> dict[str, float]:
        """How well any weights do on the validation rows that the study's `trusted_rows` grants.

        Where clients keep layers private, the server uses its own. It trains them on the trusted rows
        after each round, as a client would.

        Args:
            weights: Shared weights, of shape (weights,).

        Returns:
            Metrics by their names in `results.csv`, such as `log_loss`, `accuracy`, `macro_f1` and
            `auc`. An autoencoder has only `auc`.

        Raises:
            ValueError: If the study grants no rows, or the vector has another shape.
        """
        job, rows = self._job, self._trusted
        if not len(rows.y):
            raise InputError("The strategy scores weights, but the server has no rows. Set trusted_rows, such as 200.")
        self._check(weights, "score")
        scores = Scores.of(job.logits(job.sharing.join(np.asarray(weights, np.float32), self._private), self._held))
        return measure(rows.y, scores, job.classes) if job.model.probabilistic else {"auc": auc(rows.y, scores)}

    def set_aside(self, update: "Update") -> None:
        """Leave an update out of the mean that a module's buffers get, such as BatchNorm's running statistics.

        Call it in `aggregate` for each update that the strategy rejects. Other weights are the strategy's to
        choose anyway.

        Args:
            update: One of those that `aggregate` was given.
        """
        self._aside.add(update.client)

    def _follow(self, weights: Vector, round: int) -> None:
        """Keep the server's private layers in step with the shared ones."""
        job = self._job
        if job.sharing.has_private and len(self._trusted.y):
            shard = self._trusted.shard(job.plan.train, len(job.classes))
            trained = job.learner.train(job.sharing.join(weights, self._private), shard, key(job.seed, "server", round))
            self._private = job.sharing.private(trained.weights)

    def _train(self, weights: Vector, round: int, rows: int) -> Vector:
        """The shared weights after a turn on the trusted rows, repeated until an epoch has at least that many."""
        job, (x, y) = self._job, (self._trusted.x, self._trusted.y)
        repeated = np.arange(max(rows, len(y))) % len(y)
        shard = Rows(x[repeated], y[repeated]).shard(job.plan.train, len(job.classes))
        trained = job.learner.train(job.sharing.join(weights, self._private), shard, key(job.seed, "trusted", round))
        return job.sharing.shared(trained.weights)

    def _check(self, weights: Vector, method: str) -> None:
        size = self._job.sharing.size
        if np.shape(weights) != (size,):
            raise InputError(f"server.{method} takes a vector of {size:,} weights, but got shape {np.shape(weights)}.")
