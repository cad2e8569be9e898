"""The values of `model.kind`, each with its own settings."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Matrix, Vector
from fedbench.core.errors import InputError
from fedbench.core.kinds import Registry
from fedbench.core.settings import Count, NonNegative, Positive, Rate, Several
from fedbench.models.dense import Dense
from fedbench.models.learner import Learner, Train
from fedbench.models.network import Network
from fedbench.models.trees import Forest, Trees, from_lightgbm, from_sklearn


class Predictor(Protocol):
    def logits(self, x: Matrix) -> Floats:
        """Rows by classes; their softmax is the probability. A class that is ruled out has -inf."""


class Model:
    """Settings that describe a detector."""


class Fitted(Model):
    """A model that is fitted in one go, on rows held in one place."""

    def fit(self, x: Matrix, y: Ints, classes: int, random_state: int) -> Predictor:
        raise NotImplementedError


class Iterative(Model):
    """A model whose weights improve step by step, so that clients can share them."""

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        raise NotImplementedError

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        raise NotImplementedError

    def logits(self, outputs: Array, x: Matrix) -> Array:
        """What the learner's outputs for `x` say about the classes."""
        return outputs


@dataclass
class Mlp(Iterative):
    """Dense ReLU layers and a softmax. `dropout` and `l2` go by hidden layer, and are 0 past their end."""

    hidden: Several[Count] = (64, 32)
    dropout: Several[Rate] = (0.25, 0.2)
    l2: Several[NonNegative] = (0.001, 0.0)

    def network(self, features: int, classes: int) -> Network:
        depth = len(self.hidden)
        dropout, l2 = ((*values, *[0.0] * depth)[:depth] for values in (self.dropout, self.l2))
        return Network((features, *self.hidden, classes), dropout, l2)

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        return network_learner(self.network(features, classes), train)

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        return Dense(np.array(self.network(features, classes).sizes), weights)


def network_learner(network: Network, train: Train) -> Learner:
    if train.backend == "fused":
        from fedbench.models.fused import FusedLearner

        return FusedLearner(network, train)
    try:
        from fedbench.models.reference import TorchLearner
    except ModuleNotFoundError:
        raise InputError("train.backend=torch needs PyTorch: pip install torch") from None
    return TorchLearner(network, train)


@dataclass
class Majority(Fitted):
    """The trivial baseline: every row gets the training rows' class shares."""

    def fit(self, x: Matrix, y: Ints, classes: int, random_state: int) -> Predictor:
        with np.errstate(divide="ignore"):
            bias = np.log(np.bincount(y, minlength=classes) / len(y))
        weights = np.concatenate([np.zeros(x.shape[1] * classes), bias], dtype=np.float32)
        return Dense(np.array([x.shape[1], classes]), weights)


@dataclass
class RandomForest(Fitted):
    """scikit-learn's forest, with balanced class weights and the square root of the features a split."""

    trees: Count = 200

    def fit(self, x: Matrix, y: Ints, classes: int, random_state: int) -> Predictor:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(self.trees, class_weight="balanced", random_state=random_state)
        forest.fit(x, y)
        return Forest.join([from_sklearn(tree.tree_, forest.classes_, classes) for tree in forest])


@dataclass
class LightGbm(Fitted):
    """LightGBM with its own defaults but for `l2`: without it, boosting diverges on ToN_IoT."""

    trees: Count = 100
    leaves: Count = 31
    rate: Positive = 0.1
    l2: NonNegative = 1.0

    def fit(self, x: Matrix, y: Ints, classes: int, random_state: int) -> Predictor:
        import lightgbm

        task = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
        settings = {"num_leaves": max(2, self.leaves), "learning_rate": self.rate, "reg_lambda": self.l2}
        fixed = {"seed": random_state, "num_threads": 1, "deterministic": True, "force_col_wise": True}
        booster = lightgbm.train(
            {**task, **settings, **fixed, "verbose": -1}, lightgbm.Dataset(x, y), self.trees
        )
        roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
        return Trees.join(
            [from_lightgbm(root, 1 if classes == 2 else i % classes, classes) for i, root in enumerate(roots)]
        )


MODELS = Registry[Model](
    "model", {"mlp": Mlp, "random_forest": RandomForest, "lightgbm": LightGbm, "majority": Majority}
)
