"""Record-level differential privacy: the noise that a client needs, and the ε that it spends.

Both come from Opacus's Rényi (RDP) accountant, at its default orders.
"""

import math
import warnings
from bisect import bisect_left
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fedbench.core.errors import InputError
from fedbench.core.extras import not_installed
from fedbench.core.settings import Positive, Section
from fedbench.core.stopwatch import untimed
from fedbench.models.learner import Noise, Train

DEFAULT_CLIP = 1.0
_MULTIPLIERS = np.geomspace(0.1, 1e5, 2**15 - 1)  # to choose from, each 0.04% above the last


class Privacy(Section):
    """The study's `privacy` section. An epsilon alone clips at 1, and a clip alone adds no noise."""

    epsilon: Positive | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5
    clip: Positive | None = None
    secure_sum: Annotated[bool, Field(strict=True)] = False  # sites mask what they send, so that only totals show

    @property
    def active(self) -> bool:
        return self.epsilon is not None or self.clip is not None


def noise_for(rows: int, privacy: Privacy, train: Train, rounds: int) -> Noise:
    """The least noise that keeps a site with that many rows within ε, if it trains in every round."""
    multiplier = 0.0
    if privacy.epsilon is not None:
        steps = rounds * train.epochs * train.batches(rows)
        multiplier = _least_multiplier(privacy.epsilon, privacy.delta, _sample_rate(rows, train), steps)
    return Noise(privacy.clip or DEFAULT_CLIP, multiplier)


def spent(rows: int, noise: Noise, privacy: Privacy, train: Train, steps: int) -> dict[str, float]:
    """What `steps` steps cost. Without noise there is no guarantee, and ε is NaN."""
    rate = _sample_rate(rows, train)
    epsilon = _epsilon(noise.multiplier, privacy.delta, rate, steps) if noise.multiplier else math.nan
    return {"epsilon": epsilon, "noise_multiplier": noise.multiplier, "sample_rate": rate, "steps": float(steps)}


def _sample_rate(rows: int, train: Train) -> float:
    return 1 / max(train.batches(rows), 1)


@cache
@untimed()
def _least_multiplier(epsilon: float, delta: float, rate: float, steps: int) -> float:
    place = bisect_left(_MULTIPLIERS, True, key=lambda noise: _epsilon(float(noise), delta, rate, steps) <= epsilon)
    if place == len(_MULTIPLIERS):
        least = _epsilon(float(_MULTIPLIERS[-1]), delta, rate, steps)
        raise InputError(
            f"privacy.epsilon is {epsilon:g}, but with privacy.delta={delta:g} and {steps:,} steps the accountant "
            f"proves nothing below about {least:.3g}, whatever the noise. Raise privacy.epsilon or privacy.delta."
        )
    return float(_MULTIPLIERS[place])


@cache
@untimed()
def _epsilon(multiplier: float, delta: float, rate: float, steps: int) -> float:
    """The accountant's ε: the least of the bounds that its 151 orders give.

    The bound is a convex function of the order α, divided by α − 1. So it falls and then rises, and
    bisection finds the same least bound from a tenth of the orders.
    """
    if not steps:
        return 0.0
    accountant = _accountant()
    accountant.history = [(multiplier, rate, steps)]
    orders = accountant.DEFAULT_ALPHAS

    def bound(place: int) -> float:
        return float(accountant.get_epsilon(delta, alphas=[orders[place]]))

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order is the")  # as a lone order always is
        best = bisect_left(range(len(orders) - 1), True, key=lambda place: bound(place) <= bound(place + 1))
        return max(bound(best), 0.0)  # a large δ can take the bound below 0


def _accountant() -> Any:
    try:
        from opacus.accountants import RDPAccountant
    except ImportError:
        raise not_installed("privacy.epsilon needs Opacus's accountant", "opacus") from None
    return RDPAccountant()
