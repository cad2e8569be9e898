"""SCAFFOLD: each client adds c − cᵢ to its gradients (Karimireddy et al., 2020, option II).

A client works out the change in its cᵢ from its own, uncompressed update. From an uncompressed update the
server can do the same, so nothing more is uploaded. Otherwise the change travels as a second compressed
message, and both sides add what that decodes to. So c stays the mean of the cᵢ, and the corrections cancel.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fedbench.core.arrays import Array, Vector
from fedbench.core.errors import InputError
from fedbench.core.settings import Positive
from fedbench.federation.compression import is_lossless
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.methods.replies import read_delta
from fedbench.federation.methods.rounds import InRounds
from fedbench.federation.methods.updates import Compression, compress, decompress
from fedbench.federation.mods import Mod
from fedbench.federation.plan import Job, Plan
from fedbench.federation.returned import OWN
from fedbench.federation.strategies import Strategy, Update, mean_delta


@dataclass
class Scaffold(InRounds):
    lr: Positive = 1.0  # the server's; the clients' is `train.lr`

    def check(self, plan: Plan) -> None:
        super().check(plan)
        if plan.train.optimizer != "sgd" or plan.train.lr_decay:
            raise InputError(
                "SCAFFOLD's correction assumes constant SGD steps. Set train.optimizer=sgd and a train.lr."
            )

    def strategy(self, job: Job) -> Strategy:
        return ServerControl(job, self.lr)

    def read_own(self, job: Job, arrays: Arrays) -> Arrays:
        if is_lossless(job.compressor):
            return super().read_own(job, arrays)
        second = {name: array for name, array in arrays.items() if name in ("message", "buffers")}
        others = {name: array for name, array in arrays.items() if name not in second}
        return {**super().read_own(job, others), "change": read_delta(job, second)}

    def mods(self, job: Job) -> list[Mod]:
        control = ClientControl(job)
        return [control, ControlCompression(job, control)]


class ServerControl(Strategy):
    """c is the mean of the clients' cᵢ, by rows, as the update is."""

    def __init__(self, job: Job, lr: float) -> None:
        self.job, self.lr = job, lr
        self.control: Vector | None = None

    def begin(self, rows: Sequence[int], lr: float) -> None:
        self.shares = [n / sum(rows) for n in rows]

    def arrays_for(self, client: int) -> Mapping[str, Array]:
        return {} if self.control is None else {"control": self.control}

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        control = np.zeros_like(weights) if self.control is None else self.control
        self.control = control + sum(self.shares[u.client] * self._change(control, u) for u in updates)
        return weights + self.lr * mean_delta(updates)

    def _change(self, control: Vector, update: Update) -> Vector:
        if is_lossless(self.job.compressor):
            return _change(control, update.delta, update.steps, self.job)
        return update.arrays["change"]


class ClientControl(Mod):
    """Keeps cᵢ. It comes before compression."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.own: Vector = np.zeros(1, np.float32)
        self.control: Vector = np.zeros(1, np.float32)
        self.delta: Vector | None = None  # the update that the compressed change was worked out from

    def on_request(self, request: Request) -> Request:
        if OWN + "control" not in request.arrays:
            return request
        arrays = dict(request.arrays)
        self.control = arrays.pop(OWN + "control")
        return replace(request, arrays=arrays | {"correction": self.control - self.own})

    def on_reply(self, reply: Reply) -> Reply:
        if "delta" not in reply.arrays:
            return reply
        change = _change(self.control, reply.arrays["delta"], int(reply.values["steps"]), self.job)
        if is_lossless(self.job.compressor):
            self.own = self.own + change
            return reply
        self.delta, sent = reply.arrays["delta"], compress(self.job, change)
        self.own = self.own + decompress(self.job, sent)
        return _with_change(reply, sent)


class ControlCompression(Compression):
    """If an attack replaced the update, the change follows it, as it does when the server works the change out."""

    def __init__(self, job: Job, client: ClientControl) -> None:
        super().__init__(job)
        self.client = client

    def on_reply(self, reply: Reply) -> Reply:
        if "delta" in reply.arrays and not (
            is_lossless(self.job.compressor) or reply.arrays["delta"] is self.client.delta
        ):
            change = _change(self.client.control, reply.arrays["delta"], int(reply.values["steps"]), self.job)
            reply = _with_change(reply, compress(self.job, change))
        return super().on_reply(reply)


def _with_change(reply: Reply, sent: Arrays) -> Reply:
    return replace(reply, arrays={**reply.arrays, **{OWN + name: array for name, array in sent.items()}})


def _change(control: Vector, delta: Vector, steps: int, job: Job) -> Vector:
    """cᵢ⁺ − cᵢ = −c − Δᵢ / (steps · η)."""
    return -control - delta / (steps * job.plan.train.lr)
