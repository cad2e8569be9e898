"""Attacks on a client's training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fedbench.core.arrays import Ints, Matrix
from fedbench.core.errors import InputError, suggest
from fedbench.core.settings import Several, Share
from fedbench.federation.poison.attack import Attack

NORMAL = 0  # the first normal class
TRIGGER_FEATURES = 3  # where the study names none


@dataclass
class LabelFlip(Attack):
    """Of C classes, y becomes C − 1 − y."""

    def begin(self, classes: Sequence[str], normal: int, features: Sequence[str], rng: np.random.Generator) -> None:
        self.last = len(classes) - 1

    def poison_rows(self, x: Matrix, y: Ints, rng: np.random.Generator) -> tuple[Matrix, Ints]:
        return x, self.last - y


@dataclass
class Hide(Attack):
    """Rows of some attack classes are labelled normal, as by a site that never examined them."""

    classes: Several[str] = ()  # by default, every attack class

    def begin(self, classes: Sequence[str], normal: int, features: Sequence[str], rng: np.random.Generator) -> None:
        _check_normal(classes, normal)
        attacks = classes[normal:]
        for name in self.classes:
            if name not in attacks:
                raise InputError(f"poison.classes names '{name}', which is no attack class. {suggest(name, attacks)}")
        self.hidden = [classes.index(name) for name in self.classes or attacks]

    def poison_rows(self, x: Matrix, y: Ints, rng: np.random.Generator) -> tuple[Matrix, Ints]:
        return x, np.where(np.isin(y, self.hidden), NORMAL, y)

    def target_rows(self, x: Matrix, y: Ints) -> Matrix:
        return x[np.isin(y, self.hidden)]


@dataclass
class Backdoor(Attack):
    """A share of the attack rows gets a trigger, some features set to one value, and is labelled normal."""

    features: Several[str] = ()  # prepared features; by default, three drawn from the seed
    value: Annotated[float, Field(ge=-1e9, le=1e9)] = 5.0  # as prepared, so by default in standard deviations
    share: Share = 0.5

    def begin(self, classes: Sequence[str], normal: int, features: Sequence[str], rng: np.random.Generator) -> None:
        _check_normal(classes, normal)
        for name in self.features:
            if name not in features:
                raise InputError(f"poison.features names the unknown feature '{name}'. {suggest(name, features)}")
        drawn = rng.permutation(len(features))[:TRIGGER_FEATURES].tolist()
        self.normal, self.columns = normal, [features.index(name) for name in self.features] or drawn

    def poison_rows(self, x: Matrix, y: Ints, rng: np.random.Generator) -> tuple[Matrix, Ints]:
        chosen = (y >= self.normal) & (rng.random(len(y)) < self.share)
        x[chosen], y[chosen] = self._triggered(x[chosen]), NORMAL
        return x, y

    def target_rows(self, x: Matrix, y: Ints) -> Matrix:
        return self._triggered(x[y >= self.normal])

    def _triggered(self, x: Matrix) -> Matrix:
        x[:, self.columns] = self.value
        return x


def _check_normal(classes: Sequence[str], normal: int) -> None:
    if not normal:
        raise InputError("This poison.kind labels attacks normal, so it needs the normal class. Name it with --normal.")
    if normal == len(classes):
        raise InputError("This poison.kind labels attacks normal, but every class is normal. Name fewer with --normal.")
