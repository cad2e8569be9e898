"""The shape of a dense network, and the layout of its weights as one flat vector."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fedbench.core.arrays import Matrix, Vector
from fedbench.models.learner import LayerShape


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them and a linear output.

    With `squared_error` the network is an autoencoder: its target is its input.
    """

    sizes: tuple[int, ...]  # inputs, hidden layers..., outputs
    dropout: tuple[float, ...]  # after each hidden layer
    l2: tuple[float, ...]  # Keras's λ‖W‖², on each hidden layer's kernel and not its bias
    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"

    def __post_init__(self) -> None:
        if len(self.sizes) < 2 or min(self.sizes) < 1:
            raise ValueError(f"Expected at least two positive sizes, found {self.sizes}.")
        hidden = len(self.sizes) - 2
        if len(self.dropout) != hidden or not all(0 <= rate < 1 for rate in self.dropout):
            raise ValueError(f"Expected {hidden} dropout rates in [0, 1), found {self.dropout}.")
        if len(self.l2) != hidden or not all(strength >= 0 for strength in self.l2):
            raise ValueError(f"Expected {hidden} L2 strengths of at least 0, found {self.l2}.")
        if self.loss == "squared_error" and self.sizes[0] != self.sizes[-1]:
            raise ValueError(f"Expected an autoencoder with as many outputs as inputs, found {self.sizes}.")

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.sizes))

    @property
    def names(self) -> list[str]:
        return [*(f"hidden{k}" for k in range(1, len(self.sizes) - 1)), "output"]

    def shapes(self) -> list[LayerShape]:
        shapes = []
        for name, (inputs, outputs) in zip(self.names, pairwise(self.sizes), strict=True):
            shapes += [LayerShape(f"{name}.kernel", (inputs, outputs)), LayerShape(f"{name}.bias", (outputs,))]
        return shapes

    def layers(self, weights: Vector) -> list[tuple[Matrix, Vector]]:
        """Views of each layer's kernel (inputs by outputs) and bias, which lie in that order."""
        if weights.shape != (self.size,):
            raise ValueError(f"Expected a vector of {self.size} weights, found shape {weights.shape}.")
        views, start = [], 0
        for inputs, outputs in pairwise(self.sizes):
            block = weights[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            views.append((block[:-1], block[-1]))
            start += block.size
        return views

    def initial(self, key: int) -> Vector:
        """Uniform kernels (Glorot and Bengio, 2010) and zero biases, as in Keras."""
        rng = np.random.default_rng(key)
        weights = np.zeros(self.size, np.float32)
        for kernel, _ in self.layers(weights):
            limit = np.sqrt(6 / sum(kernel.shape))
            kernel[:] = rng.uniform(-limit, limit, kernel.shape)
        return weights
