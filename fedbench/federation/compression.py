"""How a client's update becomes bytes. Traffic is the length of these messages."""

from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.kinds import Registry, subclass_of
from fedbench.core.settings import Share


class Compressor:
    """How an update becomes bytes, and back: `compression.kind=file.py:Class`.

    A subclass needs `encode` and `decode`. Its constructor's arguments are its keys in the study. It is
    built afresh for each run, and in a simulation one instance serves the server and every client. An
    error in it fails that run alone.

    Attributes:
        error_feedback: Each client adds what its last message lost to its next (Stich et al., 2018).

    Example:
        >>> class Half(Compressor):
        ...     def encode(self, delta):
        ...         return delta.astype(np.float16).tobytes()
        ...
        ...     def decode(self, message, size):
        ...         return np.frombuffer(message, np.float16)
    """

    error_feedback: bool = False

    def encode(self, delta: Vector) -> bytes:
        """The message. Its length counts in `bytes_up`.

        Args:
            delta: The change in the shared, trained weights: float32, shape (size,). A module's buffers
                are not in it, and travel whole.
        """
        raise NotImplementedError

    def decode(self, message: bytes, size: int) -> Vector:
        """The update that a message stands for.

        Args:
            message: What `encode` returned.
            size: The length of `delta`, which both sides know.

        Returns:
            A vector of shape (size,). If it has another shape, or this raises an error, the run fails
            where `encode` made the message. Any other message is set aside, and the round goes on.
        """
        raise NotImplementedError


@dataclass
class Uncompressed(Compressor):
    def encode(self, delta: Vector) -> bytes:
        return delta.tobytes()

    def decode(self, message: bytes, size: int) -> Vector:
        return np.frombuffer(message, np.float32)


@dataclass
class TopK(Compressor):
    """The largest entries' values, then their positions as indices or a bitmap, whichever is smaller."""

    share: Share = 0.2
    error_feedback: bool = False

    def encode(self, delta: Vector) -> bytes:
        size, k = len(delta), self._count(len(delta))
        kept = np.zeros(size, bool)
        kept[np.argpartition(np.abs(delta), size - k)[size - k :]] = True
        indices = np.flatnonzero(kept).astype(_index_type(size)).tobytes()
        positions = b"" if k == size else min(np.packbits(kept).tobytes(), indices, key=len)
        return delta[kept].tobytes() + positions

    def decode(self, message: bytes, size: int) -> Vector:
        values = np.frombuffer(message, np.float32, count=self._count(size))
        positions, delta = message[values.nbytes :], np.zeros(size, np.float32)
        kept = np.zeros(size, bool)
        if not positions:
            kept[:] = True
        elif len(positions) == -(-size // 8):
            kept = np.unpackbits(np.frombuffer(positions, np.uint8), count=size).view(bool)
        else:
            kept[np.frombuffer(positions, _index_type(size))] = True
        if np.count_nonzero(kept) != len(values):
            raise ValueError(f"Expected {len(values):,} distinct positions.")
        delta[kept] = values
        return delta

    def _count(self, size: int) -> int:
        return max(1, round(self.share * size))


@dataclass
class Quantised(Compressor):
    """The update's least value and step, then each entry as the nearest of 256 even levels."""

    error_feedback: bool = False

    def encode(self, delta: Vector) -> bytes:
        low, step = delta.min(), np.ptp(delta) / 255
        levels = np.rint((delta - low) / (step or 1)).astype(np.uint8)
        return b"".join([np.array([low, step], np.float32).tobytes(), levels.tobytes()])

    def decode(self, message: bytes, size: int) -> Vector:
        low, step = np.frombuffer(message, np.float32, count=2)
        delta: Vector = low + step * np.frombuffer(message, np.uint8, offset=8)
        return delta


def _index_type(size: int) -> np.dtype:
    return np.min_scalar_type(size - 1)


COMPRESSORS = Registry[Compressor](
    "compression", {"none": Uncompressed, "topk": TopK, "int8": Quantised}, subclass_of(Compressor, "encode", "decode")
)


def is_lossless(compressor: Compressor) -> bool:
    return type(compressor) is Uncompressed
