"""The arithmetic of pairwise masks (Bonawitz et al., 2017, without its recovery of lost sites).

Each pair of sites shares a stream of random words, which one adds and the other subtracts. The words are
int64, whose wrap-around is addition modulo 2⁶⁴, so the masks cancel in the total of all sites and in no smaller one.
"""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from fedbench.core.arrays import Array, Ints
from fedbench.core.errors import DivergedError, InputError

KEY_BYTES = 32
FIXED_UNIT = 1 << 24  # floats travel as multiples of its inverse
# The last word of a site's vector. Its total is this times the number of sites only if every mask has cancelled.
INTEGERS, FIXED_POINT = 1, 2


class MaskingError(InputError):
    """A masked sum that a site will not join, or that the server cannot read."""


class PairKeys:
    """One site's secret with each other site. Sites that were told different lists get masks that do not cancel."""

    def __init__(self, private: X25519PrivateKey, own: int, public: list[bytes], told: bytes) -> None:
        self.own, salt = own, sha256(told).digest()
        self.keys = {k: _pair_key(private, key, salt) for k, key in enumerate(public) if k != own}

    def add_masks(self, words: Ints, number: int, among: Iterable[int]) -> None:
        """In place, for the sum with that number among those sites."""
        # The cipher counts blocks in the lower 64 bits, which no vector exhausts, so no two sums' streams overlap.
        counter, zeros = modes.CTR(number.to_bytes(8) + bytes(8)), bytes(words.nbytes)
        for other in among:
            if other == self.own:
                continue
            mask = np.frombuffer(Cipher(self.keys[other], counter).encryptor().update(zeros), "<i8")
            if self.own < other:
                words += mask
            else:
                words -= mask


def _pair_key(private: X25519PrivateKey, public: bytes, salt: bytes) -> algorithms.AES:
    try:
        secret = private.exchange(X25519PublicKey.from_public_bytes(public))
    except ValueError:
        raise MaskingError("A site refuses a public key that gives no secret. Start the training afresh.") from None
    return algorithms.AES(HKDF(SHA256(), KEY_BYTES, salt, b"fedbench pairwise masks").derive(secret))


def largest(sites: int) -> int:
    """The most that one site may add to an entry, so that the total cannot wrap around."""
    return (2**63 - 1) // sites


def to_words(values: Array, sites: int, round: int) -> Ints:
    """A new vector: the values as integers, and then the check word."""
    if values.dtype.kind == "f":
        return np.append(_fixed_point(values, sites, round), FIXED_POINT)
    if not _is_within(values, largest(sites)):
        raise MaskingError(
            f"A site's count is beyond ±{largest(sites):,}, so a masked sum over {sites} sites could overflow. "
            "Use fewer rows or sites, or set privacy.secure_sum=false."
        )
    return np.append(values.astype(np.int64, copy=False), INTEGERS)


def _fixed_point(values: Array, sites: int, round: int) -> Ints:
    if (np.abs(values, dtype=np.float64) < 2**63 / FIXED_UNIT).all():  # NaN is not
        words: Ints = np.rint(values.astype(np.float64) * FIXED_UNIT).astype(np.int64)
        if _is_within(words, largest(sites)):
            return words
    raise DivergedError(
        f"Training diverged in round {round}: a site has a value that is not within the "
        f"±{largest(sites) / FIXED_UNIT:.3g} that a masked sum allows. A lower train.lr may help."
    )


def _is_within(integers: Array, most: int) -> bool:
    """Compared as Python's integers, since a float cannot hold the limit exactly."""
    return -most <= int(integers.min(initial=0)) and int(integers.max(initial=0)) <= most


def from_words(total: Array, sites: int) -> Array | None:
    """The total of that many sites' words, as integers or floats again. None if the masks have not cancelled."""
    if total.dtype != np.int64:
        return None
    if total[-1] == sites * INTEGERS:
        return total[:-1]
    return total[:-1] / FIXED_UNIT if total[-1] == sites * FIXED_POINT else None
