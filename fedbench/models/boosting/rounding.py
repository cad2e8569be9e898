"""Coarse gradients (Shi et al., 2022). Most rows' become 0, and the sums of the rest are small numbers.

Rounding goes up or down by chance, so that sums stay right on average. The chance comes from the row's
own values and the round, so a row rounds alike at any site.
"""

import numpy as np

from fedbench.core.arrays import Array, Ints, Matrix, compiled
from fedbench.models.boosting.messages import UNIT_BITS

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


def row_hashes(x: Matrix, y: Ints) -> Array:
    return _hashes(np.ascontiguousarray(x, np.float32).view(np.uint32), y)


@compiled(nogil=True)
def _hashes(words: Array, y: Ints) -> Array:
    hashes = np.empty(len(y), np.uint64)
    for i in range(len(y)):
        state = np.uint64(y[i])
        for word in words[i]:
            state = _mix(state + GOLDEN + np.uint64(word))
        hashes[i] = state
    return hashes


@compiled(nogil=True)
def _mix(state: np.uint64) -> np.uint64:
    """SplitMix64's last step."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@compiled(nogil=True)
def coarsen(derivatives: Array, hashes: Array, bits: int, round: int) -> Array:
    """`derivatives`, trees by rows by two, in multiples of 2 ** -bits."""
    dropped, out = UNIT_BITS - bits, np.empty_like(derivatives)
    for t in range(len(derivatives)):
        turn = np.uint64(round) * GOLDEN  # spreads each row's ups evenly over the rounds
        for i in range(len(hashes)):
            chance = np.int64((hashes[i] * np.uint64(2 * t + 1) + turn) >> np.uint64(64 - dropped))
            gradient, hessian = derivatives[t, i, 0], derivatives[t, i, 1]
            size = (abs(gradient) + chance) >> dropped
            out[t, i, 0] = size if gradient > 0 else -size
            out[t, i, 1] = max((hessian + chance) >> dropped, min(size, 1))  # so a cell is empty when its hessian is
    return out
