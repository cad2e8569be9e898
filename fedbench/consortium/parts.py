"""Cutting a payload into parts that FLARE can carry, and joining them again.

The receiver asks for each part after the first, so no more than one is on its way at a time.
"""

import struct
from enum import IntEnum
from typing import NamedTuple, Self

from fedbench.federation.messages import MOST_BYTES, MalformedError

PART_BYTES = 3 * 2**20  # a message of 4 MiB ends the connection
_HEAD = struct.Struct("!BQQQ")


class Signal(IntEnum):
    DATA = 0  # the bytes from `offset` on, of `total`
    MORE = 1  # send the part at `offset`
    DONE = 2  # the coordinator has the reply, or waits for it no longer
    REFUSED = 3  # the request was malformed
    FAILED = 4  # the site's handler raised
    REPLACED = 5  # another process has connected with this kit


class WirePart(NamedTuple):
    """`call` is a random number that ties the parts of a request and of its reply together."""

    signal: int
    call: int = 0
    total: int = 0
    offset: int = 0
    data: bytes = b""

    @classmethod
    def cut(cls, call: int, payload: bytes, offset: int) -> Self:
        return cls(Signal.DATA, call, len(payload), offset, payload[offset : offset + PART_BYTES])

    @classmethod
    def unpack(cls, message: bytes) -> Self:
        if len(message) < _HEAD.size:
            raise MalformedError("has a part without a header")
        signal, call, total, offset = _HEAD.unpack_from(message)
        return cls(signal, call, total, offset, message[_HEAD.size :])

    def pack(self) -> bytes:
        return _HEAD.pack(self.signal, self.call, self.total, self.offset) + self.data


class Assembly:
    """A payload as it arrives. It takes memory for the bytes that came, never for those announced."""

    def __init__(self) -> None:
        self.size = 0
        self._total = 0
        self._pieces: list[bytes] = []

    def add(self, part: WirePart) -> bytes | None:
        """The whole payload, once this part completes it. Raises MalformedError unless the part is the next one."""
        if part.total > MOST_BYTES:
            raise MalformedError(f"has {part.total:,} bytes, and the limit is {MOST_BYTES:,}")
        if not self._pieces:
            self._total = part.total
        expected = Signal.DATA, self._total, self.size, min(PART_BYTES, self._total - self.size)
        if (part.signal, part.total, part.offset, len(part.data)) != expected:
            raise MalformedError("has parts that do not fit together")
        self._pieces.append(part.data)
        self.size += len(part.data)
        return b"".join(self._pieces) if self.size == self._total else None
