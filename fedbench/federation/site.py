"""A site: its rows, its half of the method, and its mods."""

from functools import partial
from typing import Protocol, cast, runtime_checkable

from fedbench.federation import scoring
from fedbench.federation.dp_sgd import DpSgd
from fedbench.federation.maskable import is_masked
from fedbench.federation.masking import KEY_TASKS, Masking
from fedbench.federation.messages import Reply, Request
from fedbench.federation.method import Method
from fedbench.federation.methods.summed_loop import RowWeighting
from fedbench.federation.methods.updates import Compression
from fedbench.federation.mods import Mod
from fedbench.federation.plan import Job
from fedbench.federation.poison.hostility import Hostility
from fedbench.federation.rows import HeldOut, Rows

MEASURED = "measured"  # the task that asks what the site's mods measured


@runtime_checkable
class ReplacesRows(Protocol):
    """A site's half that can go on with other rows, as an attack on rows needs if it starts late."""

    def replace_rows(self, rows: Rows) -> None: ...


class Site:
    def __init__(
        self, job: Job, method: Method, rows: Rows, held_out: HeldOut, hostility: Hostility | None = None
    ) -> None:
        self.job, self.rows, self.held_out = job, rows, held_out
        self.mods: list[Mod] = [DpSgd(job.plan)] if job.plan.privacy.active and job.model.has_dp_sgd else []
        self.mods += method.mods(job)
        if hostility:
            # Last before the update becomes bytes, so that the site's own state, such as SCAFFOLD's, stays sound.
            encoders = [k for k, mod in enumerate(self.mods) if isinstance(mod, Compression | RowWeighting)]
            self.mods.insert(min(encoders, default=len(self.mods)), hostility)
        self.masking = Masking() if is_masked(job.plan, method) else None
        if self.masking:
            self.mods.append(self.masking)
        self.late = hostility if hostility and hostility.poison.on_rows and not hostility.started else None
        self.half = method.at_site(job, self._training_rows())

    def answer(self, request: Request) -> Reply:
        """The one way in."""
        for mod in reversed(self.mods):
            request = mod.on_request(request)
        if self.late and self.late.started:
            cast(ReplacesRows, self.half).replace_rows(self._training_rows())
            self.late = None
        reply = self._reply(request)
        for mod in self.mods:
            reply = mod.on_reply(reply)
        return reply

    def _training_rows(self) -> Rows:
        rows = self.rows
        for mod in self.mods:
            rows = mod.on_rows(rows)
        return rows

    def _reply(self, request: Request) -> Reply:
        if request.task == scoring.SCORE:
            logits_of = partial(self.half.logits, request.arrays)
            return scoring.count(self.job, self.held_out, logits_of, masked=self.masking is not None)
        if self.masking and request.task in KEY_TASKS:
            return self.masking.exchange(request)
        if request.task == MEASURED:
            return Reply(values={name: value for mod in self.mods for name, value in mod.measured().items()})
        return self.half.answer(request)
