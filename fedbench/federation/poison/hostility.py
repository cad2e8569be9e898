"""An attack at one site, as a mod."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fedbench.core.arrays import Matrix
from fedbench.core.errors import InputError
from fedbench.core.seeds import generator
from fedbench.evaluation.metrics import Metrics
from fedbench.federation.messages import Reply, Request
from fedbench.federation.mods import Mod
from fedbench.federation.plan import Job
from fedbench.federation.poison import ATTACKS
from fedbench.federation.returned import as_weights
from fedbench.federation.rows import Rows

HONEST = "honest"  # a request's array of the honest updates, which only a simulation can add


class Hostility(Mod):
    """The site is honest until a request of round `start` or later reaches it."""

    def __init__(self, job: Job, features: Sequence[str], site: int, start: int = 1) -> None:
        self.job, self.site, self.start = job, site, start
        self.poison = ATTACKS.build(job.plan.poison)
        self.attack = self.poison.begun(job.classes, features, job.seed)
        self.started, self.turns, self.skipped = start == 1, 0, 0
        self.honest: Matrix | None = None

    def on_rows(self, rows: Rows) -> Rows:
        if not (self.started and self.poison.on_rows):
            return rows
        rng = generator(self.job.seed, "poison rows", self.site)
        return self._checked(self.attack.poison_rows(np.array(rows.x), np.array(rows.y), rng), rows)

    def on_request(self, request: Request) -> Request:
        self.started = self.started or request.round >= self.start
        arrays = dict(request.arrays)
        self.honest = arrays.pop(HONEST, None)
        return replace(request, arrays=arrays)

    def on_reply(self, reply: Reply) -> Reply:
        honest, self.honest = self.honest, None
        if not (self.started and self.poison.on_updates and "delta" in reply.arrays):
            return reply
        self.turns += 1
        # Buffers stay true: no strategy aggregates them, and a negative variance would only end the run.
        delta, size = reply.arrays["delta"].copy(), self.job.sharing.parameters
        honest = np.empty((0, size), np.float32) if honest is None else honest
        if len(honest) < self.attack.needs_honest:
            self.skipped += 1
            return reply
        rng = generator(self.job.seed, "poison update", self.turns, self.site)
        poisoned = self.attack.poison_update(delta[:size], honest, rng)
        delta[:size] = as_weights(poisoned, size, self.attack, "poison_update")
        return replace(reply, arrays={**reply.arrays, "delta": delta})

    def measured(self) -> Metrics:
        return {"attacks_skipped": float(self.skipped)} if self.skipped else {}

    def _checked(self, returned: object, rows: Rows) -> Rows:
        """Compiled code checks no bounds, so a plug-in's rows are checked here."""
        rule = f"{type(self.attack).__name__}.poison_rows must return"
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise InputError(f"{rule} x and y, but returned {type(returned).__name__}.")
        x, y = np.ascontiguousarray(returned[0], np.float32), np.asarray(returned[1])
        if (x.shape, y.shape) != (rows.x.shape, rows.y.shape):
            raise InputError(f"{rule} shapes {rows.x.shape} and {rows.y.shape}, but returned {x.shape} and {y.shape}.")
        if not np.isfinite(x).all():
            raise InputError(f"{rule} finite features.")
        if not np.isin(y, range(len(self.job.classes))).all():
            raise InputError(f"{rule} class numbers from 0 to {len(self.job.classes) - 1}.")
        return replace(rows, x=x, y=y.astype(np.int64))
