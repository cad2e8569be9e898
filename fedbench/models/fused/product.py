"""Matrix products, made of register tiles."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fedbench.core.arrays import Matrix
from fedbench.models.fused.compiler import FEATURES, TRIPLE, kernel
from fedbench.models.fused.tile import HEIGHT, Width, build_tile, width_for

# A product's columns are a multiple of this. It is the same on every processor, so that the layout
# of the buffers, and with it the dropout masks, are too.
PADDING = 16


def _build_strips(width: Width) -> Callable[[Matrix, Matrix, Matrix, Matrix, Any], int]:
    full, four, two, one = (build_tile(height, width) for height in (HEIGHT, 4, 2, 1))
    columns = width.columns

    @kernel
    def strips(a: Matrix, b: Matrix, start: Matrix, out: Matrix, column: int) -> int:
        """Fill as many strips of `out` as fit from `column` on, and return the column reached."""
        rows = len(out)
        while column + columns <= out.shape[1]:
            # Going down before across keeps the strip of `b` in the first-level cache.
            row = 0
            while row + HEIGHT <= rows:
                full(a, b, start, out, row, column)
                row += HEIGHT
            if row + 4 <= rows:
                four(a, b, start, out, row, column)
                row += 4
            if row + 2 <= rows:
                two(a, b, start, out, row, column)
                row += 2
            if row < rows:
                one(a, b, start, out, row, column)
            column += columns
        return column

    return strips


def build_product(width: Width) -> Callable[[Matrix, Matrix, Matrix, Matrix], None]:
    """`product(a, b, start, out)` sets `out = start + a @ b`, where `start` may be `out` itself."""
    wide = _build_strips(width)
    narrow = _build_strips(Width(width.lanes, PADDING // width.lanes)) if width.columns > PADDING else wide

    @kernel
    def product(a: Matrix, b: Matrix, start: Matrix, out: Matrix) -> None:
        column = wide(a, b, start, out, np.intp(0))
        if column < out.shape[1]:
            narrow(a, b, start, out, column)

    return product


product = build_product(width_for(TRIPLE, FEATURES))
