"""A claim is a weighted sum of results, fixed before the run and judged over seeds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import stdtrit

from fedbench.core.arrays import Floats
from fedbench.core.settings import Section
from fedbench.evaluation.metrics import NAN

LEAST_SEEDS = 3
Lookup = Mapping[tuple[str, int, str, str], float]  # variant, seed, scope and metric to value


class Verdict(NamedTuple):
    measured: float
    low: float
    high: float
    seeds: int
    verdict: str


class Claim(Section):
    says: str
    terms: tuple[tuple[float, str, str, str], ...] = Field(min_length=1)  # weight, variant, scope, metric
    above: float | None = None
    below: float | None = None
    published: float | None = None

    @model_validator(mode="after")
    def _has_one_bound(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError(f"The claim '{self.says}' needs either `above` or `below`.")
        return self

    def judge(self, results: Lookup, seeds: Sequence[int]) -> Verdict:
        sums = np.array(
            [
                sum(w * results.get((variant, seed, scope, metric), NAN) for w, variant, scope, metric in self.terms)
                for seed in seeds
            ]
        )
        known = sums[~np.isnan(sums)]
        mean, low, high = interval(known)
        enough = len(known) == len(sums) >= LEAST_SEEDS
        return Verdict(mean, low, high, len(known), self._verdict(low, high) if enough else "inconclusive")

    def _verdict(self, low: float, high: float) -> str:
        # How far past the bound the interval's two ends are.
        if self.above is not None:
            least, most = low - self.above, high - self.above
        else:
            assert self.below is not None
            least, most = self.below - high, self.below - low
        return "holds" if least > 0 else "does not hold" if most <= 0 else "inconclusive"


def interval(values: Floats) -> tuple[float, float, float]:
    """The mean, and the ends of its 95% t-interval."""
    if len(values) < 2:
        return float(values[0]) if len(values) else NAN, NAN, NAN
    mean = float(values.mean())
    half = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return mean, mean - half, mean + half
