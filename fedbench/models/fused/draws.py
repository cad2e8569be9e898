"""Random draws as hashes of a key and a counter: they keep no state, and they vectorise."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from fedbench.core.arrays import Array, Ints
from fedbench.models.fused.compiler import entry, intrinsic, kernel, use_widest_vectors


@kernel
def derive(key: np.uint64, counter: int) -> np.uint64:
    """The number at `counter` in the SplitMix64 stream of `key` (Steele, Lea and Flood, 2014)."""
    bits = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@intrinsic
def _finalise(_typing: Any, _counter: Any, _key: Any) -> Any:
    """MurmurHash3's finaliser of counter + key, in 32 bits throughout. numba would widen each step to 64."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = cgutils.int32_t
        bits = builder.add(*(builder.trunc(argument, word) for argument in arguments))
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, word(shift))), word(factor))
        return bits

    return types.uint32(types.intp, types.uint64), emit


@kernel
def fill_random(words: Array, key: np.uint64) -> None:
    """Fill 32-bit words at random, since vector units multiply 32 bits at most."""
    use_widest_vectors()
    for index in range(len(words)):
        words[index] = _finalise(index, key)


@kernel
def shuffle(order: Ints, key: np.uint64, epoch: int) -> None:
    """Fill `order` with the epoch's permutation of the rows (Fisher and Yates, inside out)."""
    stream = derive(key, -1 - epoch)  # dropout has the counters from 0 up
    for row in range(len(order)):
        place = ((derive(stream, row) >> np.uint64(32)) * np.uint64(row + 1)) >> np.uint64(32)
        order[row] = order[place]
        order[place] = row


@kernel
def uniform(bits: np.uint64) -> float:
    """The top 53 bits as a number in (0, 1], so that its logarithm is finite."""
    return float((np.int64(bits >> np.uint64(11)) + 1) * 2.0**-53)


@kernel
def poisson_sample(chosen: Ints, rate: float, key: np.uint64) -> int:
    """Take each of `len(chosen)` rows with chance `rate`, list them in `chosen`, and return how many.

    The gaps between the rows taken are geometric, so this costs a draw for each of those alone.
    """
    scale = 1 / np.log1p(-rate)  # 0 at a rate of 1, which leaves no gaps
    row, count = -1, 0
    while True:
        row += 1 + int(scale * np.log(uniform(derive(key, count))))
        if row >= len(chosen):
            return count
        chosen[count] = row
        count += 1


@entry
def _shuffle(order: Ints, key: np.uint64, epoch: int) -> None:
    shuffle(order, key, epoch)


def epoch_order(rows: int, key: int, epoch: int) -> Ints:
    """The order in which an epoch visits a shard's rows, for any backend."""
    order = np.empty(rows, np.int64)
    _shuffle(order, np.uint64(key), epoch)
    return order
