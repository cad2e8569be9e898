"""Which of a model's weights the sites share, and which each keeps."""

from collections.abc import Sequence
from math import prod

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.errors import InputError, suggest
from fedbench.models.learner import LayerShape


class Sharing:
    """The shared vector is the model's flat one without its private layers. Its buffers still come last."""

    def __init__(self, layers: Sequence[LayerShape], private: Sequence[str]) -> None:
        for name in private:
            if not any(_is_within(layer, name) for layer in layers):
                known = dict.fromkeys(layer.name.rpartition(".")[0] or layer.name for layer in layers)
                raise InputError(
                    f"The client keeps '{name}' private, but no layer has that name. {suggest(name, known)}"
                )
        kept = [any(_is_within(layer, name) for name in private) for layer in layers]
        self.layers = [layer for layer, is_kept in zip(layers, kept, strict=True) if not is_kept]
        self.is_private = np.repeat(kept, [prod(layer.shape) for layer in layers])
        self.has_private = any(kept)
        self.size = sum(prod(layer.shape) for layer in self.layers)
        self.parameters = sum(prod(layer.shape) for layer in self.layers if not layer.buffer)
        self.buffers = slice(self.parameters, None)
        if private and not self.parameters:
            raise InputError("The client keeps every layer private, so nothing is shared. Use strategy.kind=local.")

    def shared(self, weights: Vector) -> Vector:
        return weights[~self.is_private] if self.has_private else weights

    def private(self, weights: Vector) -> Vector:
        return weights[self.is_private] if self.has_private else weights[:0]

    def join(self, shared: Vector, private: Vector | float) -> Vector:
        if not self.has_private:
            return shared
        weights = np.empty(len(self.is_private), np.float32)
        weights[~self.is_private], weights[self.is_private] = shared, private
        return weights


def _is_within(layer: LayerShape, name: str) -> bool:
    return layer.name == name or layer.name.startswith(f"{name}.")
