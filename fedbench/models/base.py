"""What a model is to the engine."""

from importlib.util import find_spec
from typing import ClassVar, Protocol

from fedbench.core.arrays import Array, Floats, Matrix, Vector
from fedbench.core.errors import InputError
from fedbench.core.extras import not_installed
from fedbench.models.learner import Learner, Shard, Train


class Predictor(Protocol):
    def logits(self, x: Matrix) -> Floats:
        """Rows by classes; their softmax is the probability. A class that is ruled out has -inf."""


class Model:
    """Settings that describe a detector. Its facts say which methods can train it."""

    probabilistic = True  # False where its scores only rank rows
    trivial = False  # True where it ignores the features
    fits_at_once = False  # it has `fit`
    has_weights = False  # it has `learner` and `predictor`
    has_dp_sgd = False
    has_module = False  # it can train as a torch module
    has_head = False  # it is a dense classifier, whose output layer can be refitted
    grows_from_sums = False
    has_noisy_sums = False  # its sums can take noise. So that ε covers preparation too, its encoder is fixed
    fit_reads: ClassVar[tuple[str, ...]] = ()  # the study's other keys that matter when it is fitted at once
    to_shrink = "Use a smaller model."  # what to change if it does not fit in memory

    def check(self, train: Train) -> None:
        """Refuse training settings that this model cannot follow."""

    def check_alone(self) -> None:
        """Refuse settings that only a federation can follow."""

    def check_shape(self, features: int, classes: int) -> None:
        """Refuse data that this model cannot take."""

    def memory(self, shard: Shard) -> float:
        """About the bytes that training on these rows takes, or 0 if that is little or cannot be foreseen."""
        return 0

    def fit(self, shard: Shard, random_state: int) -> Predictor:
        raise NotImplementedError

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        raise NotImplementedError

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        raise NotImplementedError

    def logits(self, outputs: Array, x: Matrix) -> Array:
        """What the learner's outputs for `x` say about the classes."""
        return outputs


class Fitted(Model):
    """A model that is fitted in one go, on rows held in one place."""

    fits_at_once = True


class Iterative(Model):
    """A model whose weights improve step by step, so that clients can share them."""

    has_weights = has_module = True

    def check(self, train: Train) -> None:
        if train.backend == "torch" and not find_spec("torch"):
            raise not_installed("train.backend=torch needs PyTorch", "torch")
        if train.lr_decay:
            raise InputError("train.lr_decay is for model.kind=logistic. Set it to 0 for a network.")
