"""A few arrays of integers as bytes, in zigzag varints so that small numbers take one byte."""

import numpy as np

from fedbench.core.arrays import Array, Ints, compiled

LONGEST_VARINT = 10  # bytes for 64 bits, at seven a byte


def encode(*arrays: Array) -> bytes:
    """The number of arrays, their lengths, then their values."""
    header = np.array([len(arrays), *map(len, arrays)])
    return _write(np.concatenate([header, *arrays], dtype=np.int64)).tobytes()


def decode(message: bytes) -> list[Ints]:
    values = _read(np.frombuffer(message, np.uint8))
    arrays, start = [], 1 + int(values[0])
    for length in values[1:start].tolist():
        arrays.append(values[start : start + length])
        start += length
    return arrays


@compiled()
def _write(values: Ints) -> Array:
    out, size = np.empty(LONGEST_VARINT * len(values), np.uint8), 0
    for value in values:
        rest = np.uint64((value << 1) ^ (value >> 63))
        while rest >= np.uint64(128):
            out[size] = (rest & np.uint64(127)) | np.uint64(128)
            rest >>= np.uint64(7)
            size += 1
        out[size] = rest
        size += 1
    return out[:size]


@compiled()
def _read(data: Array) -> Ints:
    out, size = np.empty(len(data), np.int64), 0
    zigzag, shift = np.uint64(0), np.uint64(0)
    for byte in data:
        zigzag |= np.uint64(byte & 127) << shift
        shift += np.uint64(7)
        if byte < 128:
            out[size] = np.int64(zigzag >> np.uint64(1)) ^ -np.int64(zigzag & np.uint64(1))
            zigzag, shift = np.uint64(0), np.uint64(0)
            size += 1
    return out[:size]
