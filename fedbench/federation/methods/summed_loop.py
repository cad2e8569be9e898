"""Rounds under masks: one sum a round takes the place of the clients' turns."""

import numpy as np

from fedbench.federation import sums
from fedbench.federation.messages import Reply, Request
from fedbench.federation.methods.loop import RoundLoop
from fedbench.federation.methods.turn import TRAIN
from fedbench.federation.mods import Mod
from fedbench.federation.plan import Job
from fedbench.federation.rows import Rows
from fedbench.federation.strategies import Update


class SummedLoop(RoundLoop):
    """The strategy gets one update, as if from a client with all the rows: the mean of the clients' by their rows."""

    def run_round(self, round: int) -> list[Update]:
        # Every client has a turn in every round, and `Masking` tells it its number. So it draws as it would unmasked.
        size, rows = len(self.weights) + 1, sum(site.rows for site in self.link.sites)
        request = Request(TRAIN, round, size, values={"turn": round}, arrays={"weights": self.weights})
        mean = self.link.total(request) / rows
        delta = mean[:-1].astype(np.float32)
        pooled = Update(
            client=0,
            round=round,
            rows=rows,
            steps=0,  # no strategy that works on a mean reads them
            loss=np.nan if self.job.plan.privacy.active else float(mean[-1]),
            staleness=0,
            weights=self.weights + delta,
            delta=delta,
        )
        self.waiting = [pooled]
        self._set_buffers(self._aggregate())
        return [pooled]


class RowWeighting(Mod):
    """Makes a turn's reply the site's part of the sum: its rows times its delta, and then times its loss."""

    def __init__(self, job: Job) -> None:
        self.sends_loss, self.rows = not job.plan.privacy.active, 0  # DP-SGD releases none

    def on_rows(self, rows: Rows) -> Rows:
        self.rows = len(rows.y)
        return rows

    def on_reply(self, reply: Reply) -> Reply:
        if "delta" not in reply.arrays:
            return reply
        loss = reply.values["loss"] if self.sends_loss else 0.0
        return sums.dense(self.rows * np.append(reply.arrays["delta"].astype(np.float64), loss))
