"""What the robust strategies share: the steps, the bound on hostile clients, and a module's buffers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from fedbench.core.arrays import Floats, Vector
from fedbench.core.errors import InputError
from fedbench.core.settings import Positive
from fedbench.federation.plan import Plan
from fedbench.federation.robust.steps import adaptive_radius, clipped, mixed
from fedbench.federation.server import Server
from fedbench.federation.strategies import Strategy, Update


def _one_message(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        if not isinstance(value, bool):  # which would pass for a norm of 1
            return check(value)
    except ValidationError:
        pass
    raise ValueError(f"strategy.clip is {value!r}, but it should be a norm above 0, or adaptive.")


@dataclass
class Robust(Strategy):
    """Clip, mix, then combine. Every client counts alike, since a hostile one could claim any number of rows.

    Attributes:
        hostile: f, how many of a round's n updates may be hostile.
        clip: The longest norm of an update, or `adaptive` to take it from the round's norms.
        mix: Whether each update is replaced by the mean of its nearest neighbours.
    """

    hostile: Annotated[int, Field(ge=0, strict=True)] = 1
    clip: Annotated[Positive | Literal["adaptive"] | None, WrapValidator(_one_message)] = None
    mix: Annotated[bool, Field(strict=True)] = False

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        """One change from the clients' changes, which come as clients by weights."""
        raise NotImplementedError

    def fewest(self, hostile: int) -> tuple[int, str]:
        """How many updates it takes to outvote that many hostile ones, and the formula."""
        return 2 * hostile + 1, "2 × hostile + 1"

    def buffers(self, updates: Sequence[Update]) -> Vector:
        """A module's running statistics. A median lies among the honest values, so a variance stays above 0."""
        values = np.array([update.weights[self.trained :] for update in updates], np.float64)
        median: Vector = np.median(values, axis=0).astype(np.float32)
        return median

    def check(self, plan: Plan) -> None:
        """Refuse settings that this strategy cannot follow."""

    def check_cohort(self, cohort: int) -> None:
        fewest, formula = self.fewest(self.hostile)
        if cohort < fewest:
            raise InputError(
                f"With strategy.hostile={self.hostile}, a round needs at least {formula} = {fewest} clients, "
                f"but has {cohort}. Lower strategy.hostile, or raise partition.clients or participation.fraction."
            )

    def begin_with(self, server: Server) -> None:
        self.server, self.rounds_used = server, 0
        self.trained = server._job.sharing.parameters  # the weights before the buffers

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        hostile = self._withstood(len(updates))
        if hostile is None:
            self.server._buffers = weights[self.trained :]
            return weights
        self.rounds_used += 1
        # In float64, where the square of any float32 is finite.
        deltas = np.array([update.delta[: self.trained] for update in updates], np.float64)
        if self.clip is not None:
            deltas = clipped(deltas, adaptive_radius(deltas, hostile) if self.clip == "adaptive" else self.clip)
        if self.mix:
            deltas = mixed(deltas, hostile)
        weights[: self.trained] += self.combine(deltas, hostile)
        self.server._buffers = self.buffers(updates)
        return weights

    def _withstood(self, updates: int) -> int | None:
        """The round's f, or None if it has too few updates, and must leave the weights as they are.

        Where the bound demands it, replies that failed the server's checks count among the f. Otherwise
        hostile clients could halt the training by sending rubbish. A drop-out may be honest, so it never counts.
        """
        for hostile in range(self.hostile, max(self.hostile - self.server._bad_replies, 0) - 1, -1):
            if updates >= self.fewest(hostile)[0]:
                return hostile
        return None
