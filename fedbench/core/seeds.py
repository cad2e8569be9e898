"""Every random draw comes from (seed, purpose, round, client), so the order of work changes no result."""

from hashlib import blake2b

import numpy as np


def key(seed: int, purpose: str, *counters: int) -> int:
    """A 63-bit number that depends only on its arguments."""
    text = f"{seed}/{purpose}/{'/'.join(map(str, counters))}"
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def generator(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    return np.random.default_rng(key(seed, purpose, *counters))


def uniform(seed: int, purpose: str, *counters: int) -> float:
    """One draw from (0, 1), without the cost of a generator."""
    return ((key(seed, purpose, *counters) >> 11) + 0.5) / 2**52


def random_state(seed: int, purpose: str, *counters: int) -> int:
    """A key for libraries that take at most 31 bits."""
    return key(seed, purpose, *counters) % 2**31
