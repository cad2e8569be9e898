"""All that crosses the boundary: a few numbers, and named arrays."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from io import BytesIO
from typing import Any, Self

import numpy as np

from fedbench.core.arrays import Array

Arrays = Mapping[str, Array]


@dataclass(kw_only=True)
class Message:
    """Only the arrays count as traffic. The rest is a header of a few dozen bytes."""

    values: Mapping[str, float] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def encode(self) -> bytes:
        """JSON and plain arrays, so that decoding a message runs no code."""
        header = {each.name: getattr(self, each.name) for each in fields(self)} | {"arrays": list(self.arrays)}
        file = BytesIO()
        for array in (np.frombuffer(json.dumps(header).encode(), np.uint8), *self.arrays.values()):
            np.save(file, array, allow_pickle=False)
        return file.getvalue()

    @classmethod
    def decode(cls, encoded: bytes) -> Self:
        file = BytesIO(encoded)
        header: dict[str, Any] = json.loads(np.load(file).tobytes())
        return cls(**header | {"arrays": {name: np.load(file) for name in header["arrays"]}})


@dataclass
class Request(Message):
    """From the server to a site."""

    task: str
    round: int = 0  # 0 before the first
    size: int | None = None  # for `Link.total`: the length of the sum, or None if it is too long to hold
    # False for what is no part of a federation's work, such as scoring it. Such a request costs no
    # bytes and no time, and every site answers it.
    counted: bool = True


@dataclass
class Reply(Message):
    """From a site to the server."""
