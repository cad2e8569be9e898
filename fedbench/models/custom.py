"""A user's torch module as a model. It is built as `Module(features, classes, **its own keys)`."""

import inspect
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Matrix, Vector
from fedbench.core.errors import InputError
from fedbench.core.plugins import Plugin, describe
from fedbench.models.base import Iterative, Model, Predictor
from fedbench.models.learner import Learner, Train

BLOCK = 384  # rows at a time; a multiple of every matrix kernel's tile, so that no row is an edge case
LANES = 16  # rows that are this far apart have the same alignment in memory, whatever their width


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
        out = np.empty((len(x), sizes[1]))
        for rows, places in _blocks(x):
            block = np.zeros((BLOCK, x.shape[1]), x.dtype)
            block[places] = x[rows]
            out[rows] = learner.outputs(self.weights, block)[places]
        return out


def _blocks(x: Matrix) -> Iterator[tuple[Ints, Ints]]:
    """The rows of each block, and their places in it.

    PyTorch's rounding depends on the number of rows, and on some processors on each row's alignment. So all blocks
    have one size, and a row's own values choose its lane.
    """
    lanes = np.array([crc32(row.tobytes()) % LANES for row in x])
    queues = [np.flatnonzero(lanes == lane) for lane in range(LANES)]
    step = BLOCK // LANES
    for start in range(0, max(map(len, queues)), step):
        taken = [queue[start : start + step] for queue in queues]
        places = [lane + LANES * np.arange(len(rows)) for lane, rows in enumerate(taken)]
        yield np.concatenate(taken), np.concatenate(places)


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
