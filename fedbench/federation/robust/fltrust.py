"""FLTrust: updates are judged by the server's own, from its trusted rows (Cao et al., 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Floats, Vector
from fedbench.core.errors import InputError
from fedbench.federation.monitor import check_finite
from fedbench.federation.plan import Plan
from fedbench.federation.robust.base import Robust
from fedbench.federation.robust.steps import norms
from fedbench.federation.strategies import Update


def by_trust(deltas: Floats, own: Floats) -> Floats:
    """The mean of the updates, each scaled to the length of `own`, and weighted by max(0, its cosine with `own`)."""
    lengths = norms(deltas)[:, None]
    directions = np.divide(deltas, lengths, out=np.zeros_like(deltas), where=lengths > 0)
    trust = np.maximum(directions @ own, 0)
    if not trust.any():
        return np.zeros_like(own)
    mean: Floats = np.linalg.norm(own) * (trust @ directions) / trust.sum()
    return mean


@dataclass
class FLTrust(Robust):
    """It needs no honest majority, so only the steps read `hostile`."""

    def fewest(self, hostile: int) -> tuple[int, str]:
        return super().fewest(hostile) if self.mix or self.clip == "adaptive" else (1, "1")

    def check(self, plan: Plan) -> None:
        if not plan.trusted_rows:
            raise InputError("FLTrust trains on the server's own rows, and it has none. Set trusted_rows, such as 200.")

    def begin(self, rows: Sequence[int], lr: float) -> None:
        # The server sets the length of every update, so it takes as many steps as a client does.
        self.epoch_rows = int(np.median(rows))

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        self.own = self.server._train(weights, updates[0].round, self.epoch_rows)
        check_finite(self.own, updates[0].round)
        self.own_delta = (self.own - weights)[: self.trained].astype(np.float64)
        return super().aggregate(weights, updates)

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        return by_trust(deltas, self.own_delta)

    def buffers(self, updates: Sequence[Update]) -> Vector:
        """The server's own, since most clients may be hostile."""
        return self.own[self.trained :]
