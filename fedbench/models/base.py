"""What a model is to the engine."""

from importlib.util import find_spec
from typing import Protocol

from fedbench.core.arrays import Array, Floats, Matrix, Vector
from fedbench.core.errors import InputError
from fedbench.models.learner import Learner, Shard, Train


class Predictor(Protocol):
    def logits(self, x: Matrix) -> Floats:
        """Rows by classes; their softmax is the probability. A class that is ruled out has -inf."""


class Model:
    """Settings that describe a detector."""

    probabilistic = True  # False where its scores only rank rows
    trivial = False  # True where it ignores the features

    def check(self, train: Train) -> None:
        """Refuse training settings that this model cannot follow."""

    def check_shape(self, features: int, classes: int) -> None:
        """Refuse data that this model cannot take."""


class Fitted(Model):
    """A model that is fitted in one go, on rows held in one place."""

    def fit(self, shard: Shard, random_state: int) -> Predictor:
        raise NotImplementedError


class Iterative(Model):
    """A model whose weights improve step by step, so that clients can share them."""

    def check(self, train: Train) -> None:
        if train.backend == "torch" and not find_spec("torch"):
            raise InputError("train.backend=torch needs PyTorch. Install it with: pip install torch")
        if train.lr_decay:
            raise InputError("train.lr_decay is for model.kind=logistic. Set it to 0 for a network.")

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        raise NotImplementedError

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        raise NotImplementedError

    def logits(self, outputs: Array, x: Matrix) -> Array:
        """What the learner's outputs for `x` say about the classes."""
        return outputs
