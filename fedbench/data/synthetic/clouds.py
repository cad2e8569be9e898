"""Columns of any type, drawn from one overlapping cloud of points for each class."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Floats

DIMENSIONS = 8


class Clouds:
    """Rows sorted by class, as the real files are. Each column is a noisy view of a row's point."""

    def __init__(self, rng: np.random.Generator, counts: Mapping[str, int], separation: float = 1.3) -> None:
        self.rng = rng
        y = np.repeat(np.arange(len(counts)), list(counts.values()))
        self.labels: Array = np.array(list(counts))[y]
        centres = rng.normal(0, separation, (len(counts), DIMENSIONS))
        points = centres[y] + rng.normal(size=(len(y), DIMENSIONS))
        self.points = (points - points.mean(0)) / points.std(0)

    def __len__(self) -> int:
        return len(self.labels)

    def normal(self, mean: float = 0, deviation: float = 1, digits: int = 3) -> Floats:
        direction = self.rng.normal(size=DIMENSIONS)
        view = self.points @ (direction / np.linalg.norm(direction)) + self.rng.normal(0, 0.3, len(self))
        values: Floats = np.round(mean + deviation * view, digits)
        return values

    def amount(self, median: float, digits: int = 4) -> Floats:
        return np.round(median * np.exp(self.normal()), digits)

    def count(self, median: float) -> Array:
        return self.amount(median).astype(np.int64)

    def category(self, values: Sequence[object]) -> Array:
        """Earlier values are commoner."""
        scores = [self.normal() - 0.7 * rank for rank in range(len(values))]
        return np.array(values)[np.argmax(scores, axis=0)]  # type: ignore[no-any-return]

    def address(self, network: str = "10.0.0") -> Array:
        return self.category([f"{network}.{host}" for host in range(1, 9)])

    def port(self) -> Array:
        return self.rng.integers(1024, 65536, len(self))

    def times(self, form: str) -> Array:
        """One row every five seconds, so that time gives the label away as it does in the real files."""
        return np.asarray(pd.date_range("2020-01-06", periods=len(self), freq="5s").strftime(form))

    def is_attack(self, normal: str) -> Array:
        return (self.labels != normal).astype(np.int64)  # type: ignore[no-any-return]
