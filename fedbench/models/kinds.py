"""The values of `model.kind`, each with its own settings.

A new kind inherits the keys that it shares with the old one, so keys that mean different things have different names.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from fedbench.core.arrays import Array, Floats, Matrix, Vector
from fedbench.core.errors import InputError
from fedbench.core.kinds import Registry
from fedbench.core.settings import Count, NonNegative, Positive, Rate, Several
from fedbench.models.base import Fitted, Iterative, Model, Predictor
from fedbench.models.boosting import BoostedTrees
from fedbench.models.custom import as_model
from fedbench.models.dense import CHUNK, Dense, Reconstruction, error_logits
from fedbench.models.learner import Learner, Shard, Train
from fedbench.models.logistic import LogisticLearner, as_layer
from fedbench.models.memory import FEWER_CLASSES, fits
from fedbench.models.network import Network
from fedbench.models.random_trees import RandomTrees
from fedbench.models.trees import Forest, Trees, from_lightgbm, from_sklearn

ClassWeight = Literal["balanced", "none"]


@dataclass
class Mlp(Iterative):
    """Dense ReLU layers and a softmax. `dropout` and `l2` go by hidden layer, and are 0 past their end."""

    hidden: Several[Count] = (64, 32)
    dropout: Several[Rate] = (0.25, 0.2)
    l2: Several[NonNegative] = (0.001, 0.0)
    has_dp_sgd = has_head = True
    to_shrink = "Lower model.hidden."

    def memory(self, shard: Shard) -> float:
        return network_memory((shard.x.shape[1], *self.hidden, shard.classes), len(shard.y))

    def network(self, features: int, classes: int) -> Network:
        depth = len(self.hidden)
        dropout, l2 = ((*values, *[0.0] * depth)[:depth] for values in (self.dropout, self.l2))
        return Network((features, *self.hidden, classes), dropout, l2)

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        return network_learner(self.network(features, classes), train)

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        return Dense(np.array(self.network(features, classes).sizes), weights)


@dataclass
class Autoencoder(Iterative):
    """Dense ReLU layers that rebuild normal rows, under squared error."""

    hidden: Several[Count] = (32, 8, 32)
    probabilistic = False
    has_dp_sgd = True
    to_shrink = "Lower model.hidden."

    def memory(self, shard: Shard) -> float:
        return network_memory((shard.x.shape[1], *self.hidden, shard.x.shape[1]), len(shard.y))

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        none = (0.0,) * len(self.hidden)
        return network_learner(Network((features, *self.hidden, features), none, none, "squared_error"), train)

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        return Reconstruction(np.array([features, *self.hidden, features]), weights)

    def logits(self, outputs: Array, x: Matrix) -> Array:
        return error_logits(outputs, x)


def network_memory(sizes: tuple[int, ...], rows: int) -> float:
    """A dozen float32 copies of the weights, and the activations of training and of scoring the test rows."""
    weights = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
    return 48 * weights + 1024 * sum(sizes) + 8 * min(CHUNK, rows // 4) * max(sizes)


def network_learner(network: Network, train: Train) -> Learner:
    if train.backend == "fused":
        from fedbench.models.fused import FusedLearner

        return FusedLearner(network, train)
    from fedbench.models.reference import TorchLearner

    return TorchLearner(network, train)


@dataclass
class Majority(Fitted):
    """The trivial baseline: every row gets the training rows' class shares."""

    trivial = True

    def fit(self, shard: Shard, random_state: int) -> Predictor:
        counts = np.bincount(shard.y, minlength=shard.classes) if len(shard.y) else np.ones(shard.classes)
        with np.errstate(divide="ignore"):
            return linear(np.zeros((shard.x.shape[1], shard.classes)), np.log(counts / counts.sum()))


def linear(kernel: Floats, bias: Floats) -> Dense:
    return Dense(np.array(kernel.shape), np.concatenate([kernel.ravel(), bias], dtype=np.float32))


@dataclass
class Logistic(Iterative, Fitted):
    """Logistic regression with (penalty/2)·‖w‖² on the mean loss. One site solves it to convergence."""

    penalty: Positive = 1e-4
    has_module = False
    fit_reads = ("privacy", "train.backend", "train.class_weight")

    def check(self, train: Train) -> None:
        if train.backend != "fused":
            raise InputError("model.kind=logistic has no torch backend. Set train.backend=fused.")

    def fit(self, shard: Shard, random_state: int) -> Predictor:
        from sklearn.linear_model import LogisticRegression

        seen = np.unique(shard.y)
        if len(seen) < 2:
            return Majority().fit(shard, random_state)
        solver = LogisticRegression(C=1 / (self.penalty * len(shard.y)), solver="newton-cholesky", tol=1e-8)
        solver.fit(shard.x.astype(np.float64), shard.y, sample_weight=shard.class_weights[shard.y])
        kernel, bias = np.zeros((shard.x.shape[1], shard.classes)), np.full(shard.classes, -np.inf)
        kernel[:, seen], bias[seen] = as_layer(np.column_stack([solver.coef_, solver.intercept_]))
        return linear(kernel, bias)

    def learner(self, features: int, classes: int, train: Train) -> Learner:
        return LogisticLearner(features, classes, self.penalty, train)

    def predictor(self, features: int, classes: int, weights: Vector) -> Predictor:
        return linear(*as_layer(weights.astype(np.float64).reshape(-1, features + 1)))


@dataclass
class RandomForest(Fitted):
    """scikit-learn's forest, with the square root of the features a split."""

    trees: Count = 200
    class_weight: ClassWeight = "balanced"
    min_leaf: Count = 1  # the fewest rows in a leaf
    to_shrink = f"Lower model.trees or data.max_rows, {FEWER_CLASSES}"

    def memory(self, shard: Shard) -> float:
        """Every node has a value for every class, in scikit-learn's trees and in two copies."""
        each = self.trees * (16 * shard.classes + 112)
        if fits(each * 2 * len(shard.y)):  # even with a leaf for each row
            return 0
        return each * len(replace(self, trees=1).fit(shard, 0).feature)

    def fit(self, shard: Shard, random_state: int) -> Forest:
        from sklearn.ensemble import RandomForestClassifier

        weights = "balanced" if self.class_weight == "balanced" else None
        forest = RandomForestClassifier(
            self.trees, class_weight=weights, min_samples_leaf=self.min_leaf, random_state=random_state
        )
        forest.fit(shard.x, shard.y)
        return Forest.join([from_sklearn(tree.tree_, forest.classes_, shard.classes) for tree in forest])


@dataclass
class LightGbm(Fitted):
    """LightGBM with its own defaults but for `reg_lambda`: without it, boosting diverges on ToN_IoT."""

    trees: Count = 100
    leaves: Count = 31
    rate: Positive = 0.1
    reg_lambda: NonNegative = 1.0
    class_weight: ClassWeight = "none"
    to_shrink = f"Lower model.trees or model.leaves, {FEWER_CLASSES}"

    def memory(self, shard: Shard) -> float:
        """A tree for each class and round, whose nodes have a value for every class, in two copies."""
        outputs = 1 if shard.classes == 2 else shard.classes
        each = self.trees * outputs * (12 * shard.classes + 600)
        if fits(each * 2 * self.leaves):
            return 0
        return each * len(replace(self, trees=1).fit(shard, 0).feature) / outputs

    def fit(self, shard: Shard, random_state: int) -> Trees:
        import lightgbm
        from sklearn.utils.class_weight import compute_sample_weight

        x, y, classes = shard.x, shard.y, shard.classes
        task = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
        settings = {"num_leaves": max(2, self.leaves), "learning_rate": self.rate, "reg_lambda": self.reg_lambda}
        fixed = {"seed": random_state, "num_threads": 1, "deterministic": True, "force_col_wise": True}
        weights = compute_sample_weight("balanced", y) if self.class_weight == "balanced" else None
        rows = lightgbm.Dataset(x, y, weight=weights)
        booster = lightgbm.train({**task, **settings, **fixed, "verbose": -1}, rows, self.trees)
        roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
        return Trees.join(
            [from_lightgbm(root, 1 if classes == 2 else i % classes, classes) for i, root in enumerate(roots)]
        )


MODELS = Registry[Model](
    "model",
    {
        "mlp": Mlp,
        "logistic": Logistic,
        "autoencoder": Autoencoder,
        "random_forest": RandomForest,
        "lightgbm": LightGbm,
        "boosted_trees": BoostedTrees,
        "random_trees": RandomTrees,
        "majority": Majority,
    },
    as_model,
)
