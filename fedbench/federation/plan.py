"""What the server and the sites all know before a training starts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import Field

from fedbench.core.arrays import Array, Vector
from fedbench.core.classes import Classes
from fedbench.core.kinds import Kind
from fedbench.core.seeds import key
from fedbench.core.settings import Count, Section
from fedbench.federation.clients import CLIENTS, private_layers, uses_torch
from fedbench.federation.compression import COMPRESSORS, Compressor
from fedbench.federation.privacy import Privacy
from fedbench.federation.sharing import Sharing
from fedbench.models.base import Model
from fedbench.models.kinds import MODELS
from fedbench.models.learner import Held, Learner, Train


class Plan(Section):
    """The settings that a method may read."""

    model: Kind
    train: Train
    strategy: Kind
    client: Kind = Field(default={"kind": "default"})
    rounds: Count = 100
    trusted_rows: Annotated[int, Field(ge=0, strict=True)] = 0  # validation rows that the server may score on
    compression: Kind
    privacy: Privacy
    refit: Kind = Field(default={"kind": "none"})
    personal: Kind = Field(default={"kind": "none"})
    poison: Kind = Field(default={"kind": "none"})
    label_check: Annotated[bool, Field(strict=True)] = False


@dataclass(frozen=True)
class Job:
    """One training: a plan, a seed, and the shape of the data.

    The parties of one process share a job, so that a thousand sites need only one learner.
    """

    plan: Plan
    seed: int
    features: int
    classes: Classes
    domains: tuple[str, ...] = ()  # the scope of each, if the data has any
    real: bool = False  # its sites are other parties, so no row's own score may leave them

    @property
    def shape(self) -> tuple[int, int]:
        return self.features, len(self.classes)

    @cached_property
    def model(self) -> Model:
        return MODELS.build(self.plan.model)

    @cached_property
    def learner(self) -> Learner:
        return self.model.learner(*self.shape, self.plan.train)

    @cached_property
    def compressor(self) -> Compressor:
        return COMPRESSORS.build(self.plan.compression)

    @cached_property
    def initial(self) -> Vector:
        """The weights that every party starts from."""
        return self.learner.initial(key(self.seed, "initial"))

    @cached_property
    def sharing(self) -> Sharing:
        from fedbench.federation.personal import PERSONAL  # it builds on this module

        layers = self.learner.layers()
        personal = PERSONAL.build(self.plan.personal).private(layers)
        return Sharing(layers, [*private_layers(CLIENTS.build(self.plan.client)), *personal])

    @cached_property
    def client_uses_torch(self) -> bool:
        return uses_torch(CLIENTS.build(self.plan.client))

    def logits(self, weights: Vector, rows: Held) -> Array:
        return self.model.logits(self.learner.held_outputs(weights, rows), rows.x)
