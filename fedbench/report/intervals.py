"""95% intervals: of a count among rows, of the difference of two, and of a mean over seeds."""

import numpy as np
from scipy.special import betaincinv, ndtri

from fedbench.core.arrays import Floats
from fedbench.evaluation.claims import interval
from fedbench.evaluation.metrics import NAN
from fedbench.report.parts import Number


def clopper_pearson(hits: Floats, rows: Floats) -> tuple[Floats, Floats]:
    low = np.where(hits > 0, betaincinv(hits, rows - hits + 1, 0.025), 0)
    return low, np.where(hits < rows, betaincinv(hits + 1, rows - hits, 0.975), 1)


def binomial(hits: Floats, rows: Floats, style: str, scale: Floats | float = 1) -> Number:
    """A share and its interval's ends, each averaged over seeds. Seeds reuse rows, so their counts don't add up."""
    scale = np.broadcast_to(scale, rows.shape)
    if not (kept := (rows > 0) & np.isfinite(scale)).any():
        return Number(NAN)
    hits, rows = hits[kept], rows[kept]
    mean, low, high = (float(np.mean(scale[kept] * each)) for each in (hits / rows, *clopper_pearson(hits, rows)))
    return Number(mean, NAN, style, low, high)


def wilson(hits: Floats, rows: Floats) -> tuple[Floats, Floats]:
    z = ndtri(0.975)
    centre, half = hits + z**2 / 2, z * np.sqrt(hits * (rows - hits) / rows + z**2 / 4)
    return (centre - half) / (rows + z**2), (centre + half) / (rows + z**2)


def newcombe(hits: Floats, rows: Floats, other_hits: Floats, other_rows: Floats) -> tuple[Floats, Floats]:
    """The ends for one share minus another: Newcombe's (1998) method 10, which holds up at 0% and 100%."""
    one, other = hits / rows, other_hits / other_rows
    (low, high), (other_low, other_high) = wilson(hits, rows), wilson(other_hits, other_rows)
    return one - other - np.hypot(one - low, other_high - other), one - other + np.hypot(high - one, other - other_low)


def points_gained(hits: Floats, other_hits: Floats, rows: Floats) -> Number:
    """One model's share of some rows minus another's, in points, from their counts in each seed.

    Counts do not show on which rows the models differ, so they are taken as independent. That is cautious where
    both find the same rows hard. Seeds reuse rows, so each side of the interval keeps the width of a single seed's,
    and the spread between seeds is added to it in squares.
    """
    if not (kept := rows > 0).any():
        return Number(NAN)
    hits, other_hits, rows = hits[kept], other_hits[kept], rows[kept]
    gains = (hits - other_hits) / rows
    below, above = (
        np.sqrt(np.mean((end - gains) ** 2) + gains.var()) for end in newcombe(hits, rows, other_hits, rows)
    )
    mean, low, high = (100 * np.clip(gains.mean() + np.array([0, -below, above]), -1, 1)).tolist()
    return Number(mean, NAN, "+.1f", low, high)


def over_seeds(values: Floats, style: str = ".3f", least: float = -np.inf, most: float = np.inf) -> Number:
    """The mean of the values that are defined, with a t-interval that stops at the measure's own limits."""
    mean, low, high = np.clip(interval(values[~np.isnan(values)]), least, most).tolist()
    return Number(mean, NAN, style, low, high)
