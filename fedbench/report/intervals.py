"""95% intervals: of a count among rows, and of a mean over seeds."""

import numpy as np
from scipy.special import betaincinv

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


def over_seeds(values: Floats, style: str = ".3f", least: float = -np.inf, most: float = np.inf) -> Number:
    """The mean of the values that are defined, with a t-interval that stops at the measure's own limits."""
    mean, low, high = np.clip(interval(values[~np.isnan(values)]), least, most).tolist()
    return Number(mean, NAN, style, low, high)
