"""Moving numbers without the gather instructions that the compiler would choose, which are slow on Intel cores."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fedbench.core.arrays import Matrix, Vector
from fedbench.models.fused.compiler import intrinsic, kernel
from fedbench.models.fused.tile import Operand

SIDE = 8  # of the square that is transposed in registers


@intrinsic
def _transpose_square(_typing: Any, source: Any, target: Any, _row: Any, _column: Any) -> Any:
    """Swap each bit of the row's number with that of the column's, in turn."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1))
        row, column = arguments[2:]
        read, write = Operand(builder, source, row, column, SIDE), Operand(builder, target, column, row, SIDE)
        lanes = ir.VectorType(cgutils.int32_t, SIDE)
        vectors = [read.load(k, 0) for k in range(SIDE)]
        for bit in (1, 2, 4):
            low = lanes([SIDE + k - bit if k & bit else k for k in range(SIDE)])
            high = lanes([SIDE + k if k & bit else k + bit for k in range(SIDE)])
            vectors = [
                builder.shuffle_vector(vectors[k & ~bit], vectors[k | bit], high if k & bit else low)
                for k in range(SIDE)
            ]
        for k, vector in enumerate(vectors):
            write.store(k, 0, vector)

    return types.void(source, target, types.intp, types.intp), emit


@kernel
def transpose(source: Matrix, target: Matrix) -> None:
    """Rows must be contiguous in both. It is fastest where both sides are multiples of eight."""
    rows, columns = source.shape
    whole_rows, whole_columns = rows - rows % SIDE, columns - columns % SIDE
    for row in range(0, whole_rows, SIDE):
        for column in range(0, whole_columns, SIDE):
            _transpose_square(source, target, row, column)
    for column in range(columns):
        for row in range(whole_rows if column < whole_columns else 0, rows):
            target[column, row] = source[row, column]


@intrinsic
def _copy_eight(_typing: Any, source: Any, target: Any, _start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), SIDE).as_pointer()
        starts = (context.make_array(signature.args[k])(context, builder, arguments[k]).data for k in (0, 1))
        read, write = (builder.bitcast(builder.gep(start, [arguments[2]]), vector) for start in starts)
        builder.store(builder.load(read, align=4), write, align=4)

    return types.void(source, target, types.intp), emit


@kernel
def copy(source: Vector, target: Vector) -> None:
    """The last eight overlap those before. A plain loop over so few would spend its time on the remainder."""
    size = len(source)
    if size < SIDE:
        for index in range(size):
            target[index] = source[index]
        return
    start = 0
    while start < size - SIDE:
        _copy_eight(source, target, start)
        start += SIDE
    _copy_eight(source, target, size - SIDE)


@intrinsic
def prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Start loading one entry's cache line into the second-level cache. An index past the end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])

    return types.void(array, types.intp), emit
