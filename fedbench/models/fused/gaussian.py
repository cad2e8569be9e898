"""Gaussian draws by the ziggurat method (Marsaglia and Tsang, 2000), which cuts off no tail.

Strips of equal area cover the density. A draw is a point in one of them, and nearly always lies
under the strip above, where it needs no test against the curve.
"""

import math

import numpy as np

from fedbench.core.arrays import Array, Floats, Vector
from fedbench.models.fused.compiler import kernel, use_widest_vectors
from fedbench.models.fused.draws import derive, uniform

_STRIPS = 256
_TAIL = 3.6541528853610088  # where the tail must start for that many strips to end at the peak


def _edges() -> Floats:
    """Each strip's half width, from the bottom up. The lowest is widened by the area of the tail."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < _STRIPS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0])


_EDGES = _edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


@kernel
def _point(bits: np.uint64) -> tuple[np.uint64, float]:
    """A strip from the lowest bits, and a place across it from the highest."""
    strip = bits & np.uint64(_STRIPS - 1)
    return strip, (np.int64(bits) >> 11) * 2.0**-52 * _EDGES[strip]


@kernel
def _tail(key: np.uint64) -> float:
    """A draw from beyond `_TAIL`, by rejection from an exponential (Marsaglia, 1964)."""
    counter = 0
    while True:
        excess = -math.log(uniform(derive(key, counter))) / _TAIL
        if -2 * math.log(uniform(derive(key, counter + 1))) > excess * excess:
            return _TAIL + excess
        counter += 2


@kernel
def _settle(bits: np.uint64) -> float:
    """Test a point near its strip's end against the curve, and draw again until one lies under it."""
    while True:
        strip, x = _point(bits)
        if abs(x) < _EDGES[strip + np.uint64(1)]:
            return x
        if strip == 0:
            return math.copysign(_tail(bits), x)
        low, high = _HEIGHTS[strip], _HEIGHTS[strip + np.uint64(1)]
        if low + uniform(derive(bits, 0)) * (high - low) < math.exp(-x * x / 2):
            return x
        bits = derive(bits, 1)


@kernel
def fill_gaussian(values: Vector, deviation: float, key: np.uint64, first: int, bits: Array) -> None:
    """Normal numbers from the counter `first` on in the stream of `key`. `bits` has room for a 64-bit word each."""
    use_widest_vectors()
    for index in range(len(values)):  # apart, because hashing vectorises and the look-ups do not
        bits[index] = derive(key, first + index)
    for index in range(len(values)):
        strip, x = _point(bits[index])
        values[index] = deviation * (x if abs(x) < _EDGES[strip + np.uint64(1)] else _settle(bits[index]))
