"""The rules that judge a round's updates by each other."""

from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Floats
from fedbench.core.errors import InputError
from fedbench.core.settings import Count, Positive
from fedbench.federation.robust.base import Robust
from fedbench.federation.robust.steps import clipped, norms, squared_distances

WEISZFELD_STEPS, LEAST_DISTANCE = 50, 1e-6
CLIPPING_STEPS = 3


@dataclass
class Median(Robust):
    """Each weight's median (Yin et al., 2018)."""

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        median: Floats = np.median(deltas, axis=0)
        return median


@dataclass
class TrimmedMean(Robust):
    """Each weight's mean, without its f lowest and f highest values (Yin et al., 2018)."""

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        mean: Floats = np.sort(deltas, axis=0)[hostile : len(deltas) - hostile].mean(axis=0)
        return mean


@dataclass
class Krum(Robust):
    """The update nearest to its n − f − 2 neighbours, or the mean of the `keep` nearest (Blanchard et al., 2017)."""

    keep: Count = 1

    def fewest(self, hostile: int) -> tuple[int, str]:
        return 2 * hostile + 3, "2 × hostile + 3"

    def check_cohort(self, cohort: int) -> None:
        super().check_cohort(cohort)
        if self.keep > cohort - self.hostile:
            raise InputError(
                f"strategy.keep is {self.keep}, but of a round's {cohort} clients Krum can keep at most "
                f"clients − hostile = {cohort - self.hostile}."
            )

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        honest = len(deltas) - hostile
        scores = np.sort(squared_distances(deltas), axis=1)[:, 1 : honest - 1].sum(axis=1)  # column 0 is itself
        mean: Floats = deltas[np.argsort(scores, kind="stable")[: min(self.keep, honest)]].mean(axis=0)
        return mean


@dataclass
class GeometricMedian(Robust):
    """The point z with the least Σ‖Δᵢ − z‖, by Weiszfeld's smoothed steps (Pillutla et al., 2022)."""

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        # One update could put the plain mean out of reach, and the steps cannot leave zero if updates lie there.
        z: Floats = clipped(deltas, float(np.median(norms(deltas)))).mean(axis=0)
        for _ in range(WEISZFELD_STEPS):
            pulls = 1 / np.maximum(norms(deltas - z), LEAST_DISTANCE)
            z = pulls @ deltas / pulls.sum()
        return z


@dataclass
class CenteredClipping(Robust):
    """v ← v + mean(clip(Δᵢ − v, radius)), starting from the last round's v (Karimireddy et al., 2021).

    Without a `radius`, each step takes the updates' median distance from v.
    """

    radius: Positive | None = None

    def __post_init__(self) -> None:
        self.v: Floats = np.zeros(1)

    def combine(self, deltas: Floats, hostile: int) -> Floats:
        for _ in range(CLIPPING_STEPS):
            offsets = deltas - self.v
            self.v = self.v + clipped(offsets, self.radius or float(np.median(norms(offsets)))).mean(axis=0)
        return self.v
