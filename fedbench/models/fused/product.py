"""Matrix products, made of register tiles."""

from collections.abc import Callable

import numpy as np

from fedbench.core.arrays import Matrix
from fedbench.models.fused.compiler import FEATURES, TRIPLE, kernel
from fedbench.models.fused.tile import Width, build_tile, width_for

# A product's columns are a multiple of this. It is the same on every processor, so that the layout
# of the buffers, and with it the dropout masks, are too.
PADDING = 16


def _build_strips(width: Width) -> Callable[..., int]:
    full, four, two, one = (build_tile(height, width) for height in (width.height, 4, 2, 1))
    columns, height = width.columns, width.height

    @kernel
    def strips(a: Matrix, b: Matrix, start: Matrix, out: Matrix, gate: np.float32, column: int) -> int:
        """Fill as many strips of `out` as fit from `column` on, and return the column reached."""
        rows = len(out)
        while column + columns <= out.shape[1]:
            # Going down before across keeps the strip of `b` in the first-level cache.
            row = 0
            while row + height <= rows:
                full(a, b, start, out, gate, row, column)
                row += height
            if row + 4 <= rows:
                four(a, b, start, out, gate, row, column)
                row += 4
            if row + 2 <= rows:
                two(a, b, start, out, gate, row, column)
                row += 2
            if row < rows:
                one(a, b, start, out, gate, row, column)
            column += columns
        return column

    return strips


def build_product(width: Width) -> Callable[..., None]:
    """`product(a, b, start, out, 0)` sets `out = start + a @ b`, where `start` may be `out` itself.

    With any other `gate` as its last argument, it sets `out = gate · (a @ b)` where `start` is above 0, and 0
    elsewhere. That is the way back through ReLU and dropout, without a second pass over memory.
    """
    fill = _narrowing(width)

    @kernel
    def product(a: Matrix, b: Matrix, start: Matrix, out: Matrix, gate: np.float32) -> None:
        fill(a, b, start, out, gate, np.intp(0))

    return product


def _narrowing(width: Width) -> Callable[..., int]:
    """Strips of this width, then of half of it for the columns that are left, and so on down to the padding."""
    strips = _build_strips(width)
    if width.columns <= PADDING:
        return strips
    narrower = _narrowing(Width(width.lanes, width.vectors // 2, height=8))  # with the registers that this frees

    @kernel
    def fill(a: Matrix, b: Matrix, start: Matrix, out: Matrix, gate: np.float32, column: int) -> int:
        column = strips(a, b, start, out, gate, column)
        return narrower(a, b, start, out, gate, column) if column < out.shape[1] else column

    return fill


_WIDTH = width_for(TRIPLE, FEATURES)
product = build_product(_WIDTH)
DEPTH = 4096 // _WIDTH.columns  # the rows of `b` whose strip takes 16 KB, half of the first-level cache
LANES = _WIDTH.lanes
