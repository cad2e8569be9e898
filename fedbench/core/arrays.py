"""Array types, and the typed form of numba's decorator."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]  # a model's weights, flat
Matrix = NDArray[np.float32]  # rows by features
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

F = TypeVar("F", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[F], F]:
    """`numba.njit`, cached on disk, keeping the function's annotations for mypy."""
    from numba import njit

    return cast(Callable[[F], F], njit(cache=True, error_model="numpy", **options))
