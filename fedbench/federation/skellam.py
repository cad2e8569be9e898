"""Noise in whole numbers, and the ε that it gives (Agarwal, Kairouz and Liu, 2021).

A Skellam variable is the difference of two Poisson ones. A sum of them is one too, so sites can share the noise.
With variance μ, a release of L2 sensitivity Δ₂ and L1 sensitivity Δ₁ has, at each whole order α, a Rényi
divergence of at most αΔ₂²/(2μ) + ((2α − 1)Δ₂² + 6Δ₁)/(4μ²). For whole numbers Δ₁ ≤ Δ₂², so all that counts
of several releases is the sum of their Δ₂².
"""

import numpy as np

from fedbench.core.arrays import Floats, Ints
from fedbench.core.errors import InputError

ORDERS = np.unique(np.concatenate([np.arange(2, 257), np.geomspace(256, 2**14, 200).round()]))
MOST_VARIANCE = 2.0**42  # beyond it, NumPy's Poisson sampler loses too many digits


def skellam(rng: np.random.Generator, variance: float, size: int) -> Ints:
    return np.subtract(*rng.poisson(variance / 2, (2, size)))  # type: ignore[no-any-return]


def epsilon_of(squared_sensitivity: float, variance: float, delta: float) -> float:
    if not squared_sensitivity:
        return 0.0
    divergence = squared_sensitivity * (ORDERS / (2 * variance) + (2 * ORDERS + 5) / (4 * variance**2))
    return max(0.0, float(np.min(divergence + _conversion(delta))))


def variance_for(squared_sensitivity: float, epsilon: float, delta: float) -> float:
    """The least that keeps within ε. At each order that is the root of a quadratic."""
    if epsilon < (least := epsilon_of(squared_sensitivity, MOST_VARIANCE, delta)):
        raise InputError(
            f"privacy.epsilon is {epsilon:g}, but with privacy.delta={delta:g} these trees reach nothing below about "
            f"{least:.2g}. Raise privacy.epsilon or privacy.delta, or lower model.trees."
        )
    room = epsilon - _conversion(delta)
    orders, room = ORDERS[room > 0], room[room > 0] / squared_sensitivity
    roots = (orders / 2 + np.sqrt(orders**2 / 4 + room * (2 * orders + 5))) / (2 * room)
    return float(roots.min()) * (1 + 1e-9)  # so that rounding leaves ε below the budget


def _conversion(delta: float) -> Floats:
    """What ε exceeds each order's divergence by (Canonne, Kamath and Steinke, 2020)."""
    return np.log1p(-1 / ORDERS) - np.log(delta * ORDERS) / (ORDERS - 1)  # type: ignore[no-any-return]
