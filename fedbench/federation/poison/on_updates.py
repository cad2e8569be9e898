"""Attacks on a client's update."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fedbench.core.arrays import Matrix, Vector
from fedbench.core.settings import Positive
from fedbench.federation.poison.attack import Attack


@dataclass
class SignFlip(Attack):
    """−scale · Δ, where Δ is the client's own update."""

    scale: Positive = 5.0

    def poison_update(self, delta: Vector, honest: Matrix, rng: np.random.Generator) -> Vector:
        return -self.scale * delta


@dataclass
class GaussianNoise(Attack):
    """A draw from N(0, σ²) for each weight."""

    sigma: Positive = 1.0

    def poison_update(self, delta: Vector, honest: Matrix, rng: np.random.Generator) -> Vector:
        return self.sigma * rng.standard_normal(len(delta), np.float32)


@dataclass
class LittleIsEnough(Attack):
    """μ + τσ, from each weight's mean and sample deviation over the honest updates (Baruch et al., 2019)."""

    tau: Annotated[float, Field(allow_inf_nan=False)] = 1.5
    needs_honest = 2

    def poison_update(self, delta: Vector, honest: Matrix, rng: np.random.Generator) -> Vector:
        shifted: Vector = honest.mean(0) + self.tau * honest.std(0, ddof=1)
        return shifted


@dataclass
class InnerProductManipulation(Attack):
    """−τμ, where μ is the mean of the honest updates (Xie et al., 2019)."""

    tau: Positive = 2.0
    needs_honest = 1

    def poison_update(self, delta: Vector, honest: Matrix, rng: np.random.Generator) -> Vector:
        reversed_mean: Vector = -self.tau * honest.mean(0)
        return reversed_mean
