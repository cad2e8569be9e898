"""Maps from a model's logits to logits whose probabilities can be believed."""

from typing import Literal

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit

from fedbench.core.arrays import Floats, Ints, Mask
from fedbench.core.settings import Section
from fedbench.evaluation.metrics import log_odds

Calibration = Literal["platt", "isotonic", "temperature"]
RULED_OUT = -12.0  # stands in for the logit of a class that no tree voted for
LEAST_PROBABILITY = 1e-6
ROUNDING = 1e-9  # log-odds closer than this are equal


class Calibrator(Section):
    """Platt scaling and isotonic regression map each class against the rest; two classes need one map."""

    method: Calibration
    temperature: float = 1.0
    lines: tuple[tuple[float, float], ...] = ()  # Platt's slope and intercept
    steps: tuple[tuple[tuple[float, ...], tuple[float, ...]], ...] = ()  # isotonic knots: log-odds, probabilities

    def apply(self, logits: Floats) -> Floats:
        if self.method == "temperature":
            return _finite(logits) / self.temperature
        odds = _odds(logits)
        if self.method == "platt":
            mapped = [slope * z + intercept for z, (slope, intercept) in zip(odds, self.lines, strict=True)]
        else:
            mapped = [logit(np.interp(z, *knots)) for z, knots in zip(odds, self.steps, strict=True)]
        if len(mapped) == 1:
            return np.column_stack([np.zeros(len(logits)), mapped[0]])
        return log_expit(np.column_stack(mapped))  # type: ignore[no-any-return]


def fit_calibrator(method: Calibration, logits: Floats, y: Ints) -> Calibrator:
    if method == "temperature":
        return Calibrator(method=method, temperature=_temperature(_finite(logits), y))
    problems = [(z, y == c) for z, c in zip(_odds(logits), _judged(logits), strict=True)]
    if method == "platt":
        return Calibrator(method=method, lines=tuple(_platt(*problem) for problem in problems))
    return Calibrator(method=method, steps=tuple(_isotonic(*problem) for problem in problems))


def _finite(logits: Floats) -> Floats:
    return np.where(np.isneginf(logits), RULED_OUT, logits)


def _judged(logits: Floats) -> range:
    return range(logits.shape[1] == 2, logits.shape[1])


def _odds(logits: Floats) -> list[Floats]:
    return [log_odds(_finite(logits), c) for c in _judged(logits)]


def _platt(z: Floats, positive: Mask) -> tuple[float, float]:
    """Platt (1999), with his softened targets. The slope stays positive, so the ranking is kept."""
    from scipy.optimize import minimize  # slow to import, and few runs calibrate

    ones, zeros = positive.sum(), (~positive).sum()
    target = np.where(positive, (ones + 1) / (ones + 2), 1 / (zeros + 2))
    # Quartiles, since a few huge logits would leave the rest no room on a scale set by the deviation.
    low, centre, high = np.percentile(z, [25, 50, 75])
    scale = high - low if high - low > 1e-6 else 1.0
    z = (z - centre) / scale

    def loss(line: Floats) -> tuple[float, Floats]:
        mapped = line[0] * z + line[1]
        error = expit(mapped) - target
        return np.mean(np.logaddexp(0, mapped) - target * mapped), np.array([np.mean(error * z), error.mean()])

    bounds = [(1e-4, None), (None, None)]
    start = [1e-4, logit(target.mean())]
    slope, intercept = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return float(slope / scale), float(intercept - slope * centre / scale)


def _isotonic(z: Floats, positive: Mask) -> tuple[tuple[float, ...], tuple[float, ...]]:
    from sklearn.isotonic import IsotonicRegression

    z = _without_rounding(z)
    fitted = IsotonicRegression(y_min=LEAST_PROBABILITY, y_max=1 - LEAST_PROBABILITY).fit(z, positive.astype(float))
    return tuple(fitted.X_thresholds_.tolist()), tuple(fitted.y_thresholds_.tolist())


def _without_rounding(z: Floats) -> Floats:
    """A forest's equal votes give log-odds a few bits apart, and a step between them would depend on the processor."""
    distinct, of_row = np.unique(z, return_inverse=True)
    apart = np.diff(distinct, prepend=-np.inf) > ROUNDING
    return distinct[apart][np.cumsum(apart) - 1][of_row]  # type: ignore[no-any-return]


def _temperature(logits: Floats, y: Ints) -> float:
    """Guo et al. (2017): the one divisor of the logits with the lowest log loss."""
    from scipy.optimize import minimize_scalar

    def loss(log_temperature: float) -> float:
        return float(-log_softmax(logits / np.exp(log_temperature), axis=1)[np.arange(len(y)), y].mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 12), method="bounded").x))
