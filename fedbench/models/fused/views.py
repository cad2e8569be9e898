"""Views of a flat buffer that cost nothing: no bounds are checked and no references are counted."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from fedbench.models.fused.compiler import intrinsic

_FLOAT_BYTES = cgutils.intp_t(4)


def _emit_view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    buffer, start, *sizes = arguments
    kind = signature.return_type
    shape, pitches = sizes[: kind.ndim], sizes[kind.ndim :]
    strides = [*(builder.mul(pitch, _FLOAT_BYTES) for pitch in pitches), _FLOAT_BYTES]
    data = context.make_array(signature.args[0])(context, builder, buffer).data
    view = context.make_array(kind)(context, builder)
    populate_array(view, builder.gep(data, [start]), shape, strides, _FLOAT_BYTES, meminfo=None)
    return view._getvalue()


@intrinsic
def matrix(_typing: Any, buffer: Any, start: Any, rows: Any, columns: Any, pitch: Any) -> Any:
    """A matrix from `start` on, with `pitch` floats from one row to the next. A pitch of 0 repeats a row."""
    return types.float32[:, :](buffer, types.intp, types.intp, types.intp, types.intp), _emit_view


@intrinsic
def span(_typing: Any, buffer: Any, start: Any, size: Any) -> Any:
    """A contiguous part. Loops over these vectorise, where an offset in the index would stop that."""
    return types.float32[::1](buffer, types.intp, types.intp), _emit_view
