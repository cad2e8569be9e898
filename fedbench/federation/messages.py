"""All that crosses the boundary: a few numbers, and named arrays."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from io import BytesIO
from math import prod
from typing import Any, Self

import numpy as np

from fedbench.core.arrays import Array

Arrays = Mapping[str, Array]
MOST_BYTES = 2**28  # in a part of a reply whose size the server cannot know


class MalformedError(ValueError):
    """A message that no honest party would send. The text goes on from "the reply"."""


class NotFiniteError(MalformedError):
    """What an honest party sends too, once training has diverged."""


@dataclass(kw_only=True)
class Message:
    """Only the arrays count as traffic. The rest is a header of a few dozen bytes."""

    values: Mapping[str, float] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values() if isinstance(array, np.ndarray))

    def encode(self) -> bytes:
        """JSON and plain arrays, so that decoding a message runs no code."""
        header = {each.name: getattr(self, each.name) for each in fields(self)} | {"arrays": list(self.arrays)}
        file = BytesIO()
        for array in (np.frombuffer(json.dumps(header).encode(), np.uint8), *self.arrays.values()):
            np.save(file, array, allow_pickle=False)
        return file.getvalue()

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        """Raises `MalformedError` for bytes that `encode` cannot have made."""
        file = BytesIO(encoded)
        try:
            header: dict[str, Any] = json.loads(_load(file, len(encoded)).tobytes())
            header["arrays"] = {name: _load(file, len(encoded)) for name in header["arrays"]}
            message = cls(**header)
        except Exception as error:  # NumPy's and JSON's parsers raise many kinds
            raise MalformedError("cannot be decoded.") from error
        if file.read(1) or not isinstance(message.values, dict):
            raise MalformedError("cannot be decoded.")
        return message


def _load(file: BytesIO, most_bytes: int) -> Array:
    """The next array. Its shape is read first, since NumPy would reserve whatever memory that claims."""
    start = file.tell()
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if prod(shape) * dtype.itemsize > most_bytes:
        raise ValueError("An array is longer than its message.")
    file.seek(start)
    array: Array = np.load(file)
    return array


@dataclass
class Request(Message):
    """From the server to a site."""

    task: str
    round: int = 0  # 0 before the first
    size: int | None = None  # for `Link.total`: the length of the sum, or None if it is too long to hold
    # False for what is no part of a federation's work, such as scoring it. Such a request costs no
    # bytes and no time, and every site answers it.
    counted: bool = True
    columns: int | None = None  # for `Link.total`: if set, only a sparse reply with that many columns will do


@dataclass
class Reply(Message):
    """From a site to the server."""


def check_names(found: Mapping[str, object], expected: set[str], what: str) -> None:
    if found.keys() != expected:
        raise MalformedError(f"has other {what} than those expected: {', '.join(sorted(expected)) or 'none'}.")


def vector_of(arrays: Arrays, name: str, dtype: type) -> Array:
    array = arrays[name]
    if not isinstance(array, np.ndarray) or array.ndim != 1 or array.dtype != dtype:
        raise MalformedError(f"has a {name!r} that is no vector of {dtype.__name__}.")
    return array


def is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and 0 < int(value) < 2**53
