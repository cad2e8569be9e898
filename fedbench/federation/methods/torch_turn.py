"""The turn of a client that has code of its own, in PyTorch."""

from typing import cast

import torch
from torch import Tensor, nn

from fedbench.core.arrays import Vector
from fedbench.core.errors import InputError
from fedbench.federation.clients import Client, overrides
from fedbench.federation.messages import Arrays, Request
from fedbench.federation.methods.turn import RoundSite
from fedbench.federation.plan import Job
from fedbench.federation.returned import pack, unpack
from fedbench.federation.rows import Rows
from fedbench.models.learner import Trained
from fedbench.models.reference import ModuleLearner


class TorchSite(RoundSite):
    """It has a module to itself, since the client's code may keep or change it."""

    def __init__(self, job: Job, rows: Rows, client: Client) -> None:
        super().__init__(job, rows)
        self.client = client
        train = job.plan.train.model_copy(update={"backend": "torch"})
        self.learner = cast(ModuleLearner, job.model.learner(*job.shape, train))
        if overrides(client, "loss"):
            self.learner.row_loss = self._loss

    def train(self, weights: Vector, correction: Vector | None, request: Request) -> tuple[Trained, Arrays]:
        learner, shard = self.learner, self.shard
        arrays = {name: torch.tensor(array, device=learner.device) for name, array in unpack(request.arrays).items()}

        def receive(model: nn.Module, x: Tensor, y: Tensor) -> None:
            self.client.receive(model, x, y, arrays)

        weights, _ = learner.visit(weights, shard, self.key("receive", request), receive)
        trained = learner.train(weights, shard, self.key("train", request), correction)
        weights, sent = learner.visit(trained.weights, shard, self.key("send", request), self.client.send)
        return trained._replace(weights=weights), pack(sent, self.client, "send")

    def _loss(self, model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        losses = self.client.loss(model, x, y)
        if not isinstance(losses, Tensor) or losses.shape != y.shape:
            found = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else type(losses).__name__
            raise InputError(
                f"{type(self.client).__name__}.loss must return a tensor with one loss for each of {len(y)} rows, "
                f"but returned {found}. With torch's own losses, pass reduction='none'."
            )
        return losses
