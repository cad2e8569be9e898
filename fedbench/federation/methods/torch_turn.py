"""The turn of a client that has code of its own, in PyTorch."""

from typing import cast

import torch
from torch import Tensor, nn

from fedbench.core.arrays import Vector
from fedbench.core.errors import InputError
from fedbench.federation.clients import CLIENTS, Client, overrides
from fedbench.federation.messages import Arrays, Request
from fedbench.federation.methods.turn import RoundSite
from fedbench.federation.plan import Job
from fedbench.federation.returned import pack, unpack
from fedbench.federation.rows import Rows
from fedbench.models.learner import Trained
from fedbench.models.reference import ModuleLearner


class TorchSite(RoundSite):
    """It has a module to itself, since the client's code may keep it."""

    def __init__(self, job: Job, rows: Rows) -> None:
        super().__init__(job, rows)
        train = job.plan.train.model_copy(update={"backend": "torch"})
        self.learner = cast(ModuleLearner, job.model.learner(*job.shape, train))
        self.parts = self._parts()

    def _start(self, key: int) -> None:
        """Build the client on its first turn, when its number is known and can seed what its constructor draws."""
        with self.learner.seeded(key):
            self.client: Client = CLIENTS.build(self.job.plan.client)
        if overrides(self.client, "loss"):
            self.learner.row_loss = self._loss

    def train(self, weights: Vector, correction: Vector | None, request: Request) -> tuple[Trained, Arrays]:
        learner, shard = self.learner, self.shard
        if not hasattr(self, "client"):
            self._start(self.key("client", request))
        arrays = {name: torch.tensor(array, device=learner.device) for name, array in unpack(request.arrays).items()}

        def receive(model: nn.Module, x: Tensor, y: Tensor) -> None:
            self.client.receive(model, x, y, arrays)

        weights, _ = learner.visit(weights, shard, self.key("receive", request), receive)
        self._check_parts()
        trained = learner.train(weights, shard, self.key("train", request), correction)
        weights, sent = learner.visit(trained.weights, shard, self.key("send", request), self.client.send)
        self._check_parts()
        return trained._replace(weights=weights), pack(sent, self.client, "send")

    def _parts(self) -> list[tuple[str, type]]:
        return [(name, type(part)) for name, part in self.learner.module.named_modules()]

    def _check_parts(self) -> None:
        if self._parts() != self.parts:
            raise InputError(
                f"{type(self.client).__name__} changed the model's layers, so the saved model would differ from "
                "the trained one. A client may change only weights: use your own module as model.kind."
            )

    def _loss(self, model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        losses = self.client.loss(model, x, y)
        if not isinstance(losses, Tensor) or losses.shape != y.shape:
            found = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else type(losses).__name__
            raise InputError(
                f"{type(self.client).__name__}.loss must return a tensor with one loss for each of {len(y)} rows, "
                f"but returned {found}. With torch's own losses, pass reduction='none'."
            )
        if not losses.requires_grad:
            raise InputError(f"{type(self.client).__name__}.loss has no gradient. Compute it from `model`, undetached.")
        return losses
