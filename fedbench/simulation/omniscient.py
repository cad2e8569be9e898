"""A link on which hostile sites see the honest updates before they send their own."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fedbench.core.arrays import Matrix
from fedbench.federation.messages import Request
from fedbench.federation.methods.turn import TRAIN
from fedbench.federation.methods.updates import decompress
from fedbench.federation.plan import Job
from fedbench.federation.poison.hostility import HONEST
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.threads import Work


class OmniscientLink(SimulatedLink):
    """A hostile turn is shown the honest updates that are under way as it begins, at no cost in time or bytes.

    In a synchronous round those are the round's own, less the drop-outs. The virtual clock decides which
    they are, so threads change nothing.
    """

    def __init__(self, job: Job, hostile: Collection[int], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.job, self.hostile = job, set(hostile)

    def _start_turns(self) -> None:
        hostile = [turn for turn in self.sent if turn.site in self.hostile]
        if hostile:
            self.sent = [turn for turn in self.sent if turn.site not in self.hostile]
            super()._start_turns()
            self.flights, self.sent = sorted(map(self._finished, self.flights)), hostile
        super()._start_turns()

    def _works(self, requests: Sequence[tuple[int, Request]]) -> tuple[list[Work], list[int]]:
        if any(site in self.hostile and request.task == TRAIN for site, request in requests):
            shown = {HONEST: self._honest_updates()}
            requests = [(site, replace(request, arrays={**request.arrays, **shown})) for site, request in requests]
        return super()._works(requests)

    def _honest_updates(self) -> Matrix:
        size = self.job.sharing.parameters
        replies = {each.site: each.reply for each in self.flights if each.reply and each.site not in self.hostile}
        deltas = [decompress(self.job, replies[site].arrays)[:size] for site in sorted(replies)]
        honest = np.array(deltas, np.float32).reshape(-1, size)
        honest.setflags(write=False)  # the hostile sites share it
        return honest
