"""Array types, and the typed form of numba's decorator."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fedbench.core.caches import keep_compiled
from fedbench.core.imports import source_digest

Vector = NDArray[np.float32]  # a model's weights, flat
Matrix = NDArray[np.float32]  # rows by features
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

F = TypeVar("F", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[F], F]:
    """`numba.njit`, cached on disk, keeping the function's annotations for mypy.

    numba checks only the function's own file for edits, though it compiles in the constants and
    functions of others. It names cache files after the function, so a digest of those goes in the name.
    """
    from numba import njit

    def decorate(function: F) -> F:
        function.__qualname__ += f"_{source_digest(function.__module__)}"
        dispatcher = njit(error_model="numpy", **options)(function)
        if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
            keep_compiled(dispatcher)
        return cast(F, dispatcher)

    return decorate
