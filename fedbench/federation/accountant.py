"""The ε of DP-SGD's steps, and the noise for an ε.

Two of Opacus's accountants give upper bounds, so the lesser is one too. The privacy random variable's (PRV)
is usually the tighter, by about 8%. The Rényi (RDP) one covers the settings that PRV's grid cannot.
"""

import math
import sys
import warnings
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.fft import next_fast_len

from fedbench.core.errors import InputError
from fedbench.core.extras import not_installed
from fedbench.core.stopwatch import untimed

_MULTIPLIERS = np.geomspace(0.1, 1e5, 2**15 - 1)  # to choose from, each 0.04% above the last
_UNSPENT = 0.002  # the share of ε that the search for noise may leave, to save calls
_MARGIN = 0.002  # what PRV adds for its grid, as a share of RDP's ε, if `_MOST_POINTS` allow so little
_MOST_POINTS = 2**19  # bounds PRV's time and memory: more steps get a coarser grid, and a margin to match
_WIDEST = 300  # of the grid, whose ends Opacus exponentiates


@cache
@untimed()
def epsilon_of(multiplier: float, delta: float, rate: float, steps: int) -> float:
    """The ε of that many Gaussian steps, each on a Poisson sample of the rows."""
    if not steps:
        return 0.0
    return min(_rdp(multiplier, delta, rate, steps), _prv(multiplier, delta, rate, steps))


@cache
@untimed()
def least_multiplier(epsilon: float, delta: float, rate: float, steps: int) -> float:
    """The noise that spends nearly all of ε and no more. RDP is cheap, so its answer is where the search starts."""

    def bound(place: int) -> float:
        return epsilon_of(float(_MULTIPLIERS[place]), delta, rate, steps)

    enough = bisect_left(_MULTIPLIERS, True, key=lambda noise: _rdp(float(noise), delta, rate, steps) <= epsilon)
    if enough == len(_MULTIPLIERS):
        enough -= 1
        if (least := bound(enough)) > epsilon:
            raise InputError(
                f"privacy.epsilon is {epsilon:g}, but with privacy.delta={delta:g} and {steps:,} steps the accountant "
                f"proves nothing below about {least:.3g}, whatever the noise. Raise privacy.epsilon or privacy.delta."
            )
    return float(_MULTIPLIERS[_search(bound, epsilon, enough)])


def _search(bound: Callable[[int], float], epsilon: float, enough: int) -> int:
    """A place up to `enough` whose bound is just within ε.

    log ε is nearly a line in the log of the noise, so secants need two or three calls where bisection needs 15.
    """
    spacing, aim = math.log(_MULTIPLIERS[1] / _MULTIPLIERS[0]), epsilon * (1 - _UNSPENT / 2)
    short, place = -1, enough - round(0.07 / spacing)  # PRV usually needs 7% less noise
    tried: list[tuple[int, float]] = []
    while enough - short > 1:
        place = min(max(place, short + 1), enough - 1)
        found = bound(place)
        if epsilon * (1 - _UNSPENT) <= found <= epsilon:
            return place
        short, enough = (place, enough) if found > epsilon else (short, place)
        tried.append((place, math.log(max(found / aim, sys.float_info.min))))
        slope = -1.15 * spacing if len(tried) == 1 else (tried[-1][1] - tried[-2][1]) / (place - tried[-2][0])
        place = round(place - tried[-1][1] / slope) if slope < 0 and len(tried) < 6 else (short + enough) // 2
    return enough


@cache
def _rdp(multiplier: float, delta: float, rate: float, steps: int) -> float:
    """The least of the bounds that the accountant's 151 orders give.

    The bound is a convex function of the order α, divided by α − 1. So it falls and then rises, and
    bisection finds the same least bound from a tenth of the orders.
    """
    if not steps:
        return 0.0
    accountant = _rdp_accountant()
    accountant.history = [(multiplier, rate, steps)]
    orders = accountant.DEFAULT_ALPHAS

    def bound(place: int) -> float:
        return float(accountant.get_epsilon(delta, alphas=[orders[place]]))

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order is the")  # as a lone order always is
        best = bisect_left(range(len(orders) - 1), True, key=lambda place: bound(place) <= bound(place + 1))
        return max(bound(best), 0.0)  # a large δ can take the bound below 0


def _prv(multiplier: float, delta: float, rate: float, steps: int) -> float:
    """The upper bound of Gopi, Lee and Wutschitz (2021), or infinity where it would not be safe.

    This is `PRVAccountant.get_epsilon` on a grid of bounded size. The accountant's own grid has a fixed
    margin, so it grows without limit with ε and the steps, and its length is seldom one that suits an FFT.
    """
    slack = delta / 1000  # of δ, for the grid's error
    if slack < sys.float_info.epsilon * max(steps, 1000):  # rounding, which grows with the steps, could exceed it
        return math.inf
    # Opacus's safe reach and its mesh for a margin. The reach holds for margins up to 1.
    reach = 3 + max(_rdp(multiplier, slack / 4, rate, steps), _rdp(multiplier, slack / (8 * steps), rate, 1))
    meshes = math.sqrt(steps * math.log(12 / slack) / 2)
    margin = max(min(_MARGIN * _rdp(multiplier, delta, rate, steps), 1), 2 * reach / _MOST_POINTS * meshes)
    if margin > 1 or reach > _WIDEST:
        return math.inf
    try:
        with np.errstate(all="ignore"):  # a rate of 1 takes the log of 0, harmlessly
            loss = _composed(multiplier, rate, steps, reach, margin / meshes)
            upper = float(loss.compute_epsilon(delta, slack, margin)[2])
    except (RuntimeError, ValueError):  # Opacus's own checks, as for a δ near 1
        return math.inf
    return max(upper, 0.0) if math.isfinite(upper) else math.inf


def _composed(multiplier: float, rate: float, steps: int, reach: float, mesh: float) -> Any:
    """The distribution of all the steps' privacy loss."""
    from opacus.accountants.analysis import prv

    half = next_fast_len(math.ceil(reach / mesh) + 1, real=True)
    grid = prv.Domain(-(half - 1) * mesh, half * mesh, 2 * half)  # with 0 where Opacus's composition expects it
    step = prv.PoissonSubsampledGaussianPRV(rate, multiplier)
    cdf = prv.TruncatedPrivacyRandomVariable(step, grid.t_min, grid.t_max).cdf
    discrete = prv.discretize(SimpleNamespace(cdf=cdf, mean=lambda: _mean_loss(multiplier, rate)), grid)
    return prv.compose_heterogeneous([discrete], [steps])


def _mean_loss(multiplier: float, rate: float) -> float:
    """One step's mean privacy loss. Opacus's quadrature is slow, and the steps multiply its error."""
    z = np.linspace(-12, 12, 4801)
    weights = np.exp(-(z**2) / 2)

    def given(row: int) -> float:
        ratio = (multiplier * z + row - 0.5) / multiplier**2
        loss = ratio if rate == 1 else np.logaddexp(math.log1p(-rate), math.log(rate) + ratio)
        return float(np.average(loss, weights=weights))

    return (1 - rate) * given(0) + rate * given(1)


def _rdp_accountant() -> Any:
    try:
        from opacus.accountants import RDPAccountant
    except ImportError:
        raise not_installed("privacy.epsilon needs Opacus's accountant", "opacus") from None
    return RDPAccountant()
