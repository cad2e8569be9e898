"""What users' classes return, checked and copied before it goes any further."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fedbench.core.arrays import Array, Vector
from fedbench.core.errors import InputError
from fedbench.federation.messages import Arrays

OWN = "own/"  # starts the name of a strategy's or client's own array, so that it never meets one of fedbench's


def as_weights(values: Any, size: int, source: object, method: str) -> Vector:
    if np.shape(values) != (size,):
        raise InputError(
            f"{type(source).__name__}.{method} must return a vector of {size:,} weights, "
            f"but returned {type(values).__name__} of shape {np.shape(values)}."
        )
    return np.array(values, np.float32)


def pack(values: Any, source: object, method: str) -> dict[str, Array]:
    """Named arrays of numbers, as part of a message."""
    rule = f"{type(source).__name__}.{method} must return a dict of arrays of numbers, with text for names"
    if not isinstance(values, Mapping):
        raise InputError(f"{rule}, but returned {type(values).__name__}.")
    arrays = {}
    for name, value in values.items():
        array = np.array(value.detach().cpu().numpy() if hasattr(value, "detach") else value)
        if not isinstance(name, str):
            raise InputError(f"{rule}, but one name is {name!r}. Write str(name).")
        if array.dtype.kind not in "biuf":
            raise InputError(f"{rule}, but its {name!r} is {type(value).__name__} of {array.dtype}.")
        arrays[OWN + name] = array
    return arrays


def unpack(arrays: Arrays) -> dict[str, Array]:
    return {name.removeprefix(OWN): array for name, array in arrays.items() if name.startswith(OWN)}
