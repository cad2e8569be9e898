"""A user's torch module as a model. It is built as `Module(features, classes, **its own keys)`."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fedbench.core.arrays import Array, Floats, Matrix, Vector
from fedbench.core.errors import InputError
from fedbench.core.plugins import Plugin, describe
from fedbench.models.base import Iterative, Model, Predictor
from fedbench.models.learner import Learner, Train

BLOCK = 384  # rows at a time; a multiple of every matrix kernel's tile, so that no row is an edge case


@dataclass(frozen=True)
class Custom:
    """A trained module with its file's source, which scoring runs."""

    source: Array  # bytes
    call: str  # JSON: the class's name, its sizes and its keys
    weights: Vector

    def logits(self, x: Matrix) -> Floats:
        name, sizes, keys = json.loads(str(self.call))
        module = Plugin("the saved model's module", self.source.tobytes(), name).load()
        learner = _learner(partial(module, *sizes, **keys), Train())
        # PyTorch rounds differently for each number of rows, so it always gets the same number.
        padded = np.pad(x, [(0, BLOCK - len(x) % BLOCK), (0, 0)])
        blocks = [learner.outputs(self.weights, block) for block in np.split(padded, len(padded) // BLOCK)]
        return np.concatenate(blocks, dtype=np.float64)[: len(x)]


def _learner(build: Callable[[], Any], train: Train) -> Learner:
    from fedbench.models.reference import ModuleLearner

    return ModuleLearner(build, train)


def as_model(plugin: Plugin) -> type[Model]:
    module = plugin.load()
    signature = inspect.signature(module, eval_str=True)
    if not hasattr(module, "forward") or len(signature.parameters) < 2:
        raise InputError(f"{plugin.name} must be a torch.nn.Module whose first two arguments are features and classes.")

    class Plugged(Iterative):
        __signature__ = signature.replace(parameters=list(signature.parameters.values())[2:])

        def __init__(self, **keys: Any) -> None:
            self.keys = keys

        def learner(self, features: int, classes: int, train: Train) -> Learner:
            return _learner(partial(module, features, classes, **self.keys), train)

        def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
            call = json.dumps([plugin.name, [features, classes], self.keys])
            return Custom(np.frombuffer(plugin.source, np.uint8), call, weights)

        def check_shape(self, features: int, classes: int) -> None:
            try:
                learner = self.learner(features, classes, Train())
                shape = learner.outputs(learner.initial(0), np.zeros((2, features), np.float32)).shape
            except Exception as error:
                raise InputError(f"{plugin.name} fails on two rows of {features} features. {describe(error)}") from None
            if shape != (2, classes):
                raise InputError(
                    f"{plugin.name} must give {classes} logits a row, but gives the shape {shape} for two."
                )

    return Plugged
