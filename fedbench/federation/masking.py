"""`privacy.secure_sum` at a site: its keys, and masks on its part of each sum."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from fedbench.core.arrays import Array
from fedbench.federation import sums
from fedbench.federation.masks import KEY_BYTES, MaskingError, PairKeys, to_words
from fedbench.federation.messages import Arrays, Reply, Request, is_count
from fedbench.federation.mods import Mod

PUBLIC_KEY, KEY_LIST = "public key", "key list"
KEY_TASKS = (PUBLIC_KEY, KEY_LIST)
SUM_NUMBER = "masked sum"  # the value that makes a request part of one
FEWEST_SITES = 3  # of two, each could take its own part from the total and read the other's
PARTS_OF_SUMS = {"dense", "sparse", "packed"}

Answer = Callable[[Request], Reply]


class OpenSum(NamedTuple):
    number: int
    round: int
    size: int  # without the check word
    among: list[int]


class Masking(Mod):
    """A site's last mod. It serves one `SecureLink`, with a key from the system's generator and never from the seed.

    A masked request gains two values, whatever the server put there: `client`, the site's number among those that
    train or else -1, and `sites`, how many mask this sum.
    """

    def __init__(self) -> None:
        self._private = X25519PrivateKey.generate()
        self._public = self._private.public_key().public_bytes_raw()
        self._pairs: PairKeys | None = None
        self._everyone: list[int] = []
        self._training: list[int] = []
        self._last_number, self._counted = 0, True
        self._open: OpenSum | None = None

    @property
    def training_sites(self) -> int:
        """How many sites mask a counted sum, this one included if it trains. 0 before the keys are exchanged."""
        return len(self._training)

    def around(self, answer: Answer) -> Answer:
        """The same site behind masks, for one that has no other mods."""

        def masked(request: Request) -> Reply:
            if request.task in KEY_TASKS:
                return self.exchange(request)
            return self.on_reply(answer(self.on_request(request)))

        return masked

    def exchange(self, request: Request) -> Reply:
        """The answer to one of `KEY_TASKS`."""
        if request.task == PUBLIC_KEY:
            return Reply(arrays={"key": np.frombuffer(self._public, np.uint8)})
        if self._pairs:
            raise _refusal("a second list of keys")
        public, trains = _read_key_list(request.arrays)
        if self._public not in public:
            raise _refusal("a list of keys without its own")
        told = b"".join(public) + trains.tobytes()
        self._pairs = PairKeys(self._private, public.index(self._public), public, told)
        self._everyone, self._training = list(range(len(public))), np.flatnonzero(trains).tolist()
        return Reply()

    def on_request(self, request: Request) -> Request:
        self._open, self._counted = None, request.counted
        if SUM_NUMBER not in request.values:
            return request
        if not self._pairs:
            raise _refusal("a masked sum before the keys are exchanged")
        values, own = dict(request.values), self._pairs.own
        number, among = values.pop(SUM_NUMBER), self._training if request.counted else self._everyone
        if not is_count(number) or number <= self._last_number:
            raise _refusal("a sum whose number does not rise, since that would use a mask twice")
        if request.size is None or not is_count(request.size):
            raise _refusal("a masked sum without a size")
        if own not in among:
            raise _refusal("a sum among the sites that train, since it was told that it does not")
        self._last_number = int(number)
        self._open = OpenSum(self._last_number, request.round, request.size - 1, among)
        client = self._training.index(own) if own in self._training else -1
        return replace(request, size=self._open.size, values=values | {"client": client, "sites": len(among)})

    def on_reply(self, reply: Reply) -> Reply:
        part, self._open = self._open, None
        if part and self._pairs:
            words = to_words(_as_vector(reply, part.size), len(part.among), part.round)
            self._pairs.add_masks(words, part.number, part.among)
            return sums.dense(words)
        # Uncounted arrays are a site's key, or its own model for a simulation to score. But the server says what
        # is counted, so that must not get it a part of a sum.
        if (self._counted and reply.arrays) or PARTS_OF_SUMS & reply.arrays.keys():
            raise MaskingError(
                "With privacy.secure_sum a site sends arrays only in masked sums, and was asked for its own. "
                "Use a method that needs only sums, or set privacy.secure_sum=false."
            )
        return reply


def _read_key_list(arrays: Arrays) -> tuple[list[bytes], Array]:
    """Each site's public key, and whether it trains."""
    keys, trains = np.asarray(arrays.get("keys")), np.asarray(arrays.get("trains"))
    if trains.dtype != bool or trains.ndim != 1 or keys.dtype != np.uint8 or keys.shape != (len(trains), KEY_BYTES):
        raise _refusal("a list of keys that it cannot read")
    if np.count_nonzero(trains) < FEWEST_SITES:
        raise _refusal(f"to mask with fewer than {FEWEST_SITES} sites that train")
    public = [key.tobytes() for key in keys]
    if len(set(public)) < len(public):
        raise _refusal("a list with repeated keys")
    return public, trains


def _as_vector(reply: Reply, size: int) -> Array:
    """Dense, since which cells are occupied would show through any mask."""
    if "dense" not in reply.arrays:
        return sums.add_up([reply], size)
    values = reply.arrays["dense"]
    if values.shape != (size,) or values.dtype.kind not in "biuf":
        raise _refusal(f"a sum of {size:,} numbers, for which it has {values.dtype} of shape {values.shape}")
    return values


def _refusal(what: str) -> MaskingError:
    return MaskingError(f"A site refuses {what}. Check the server, and start the training afresh.")
