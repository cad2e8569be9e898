"""How this package's functions are compiled and cached, and what they are compiled for."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any, cast
from uuid import uuid4

from llvmlite import ir
from numba import extending, njit, typeof, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from fedbench.core.arrays import F, compiled

TRIPLE, CPU, FEATURES = cpu_target.target_context.codegen().magic_tuple()

# Nothing here allocates, so reference counting is off. Of the fast-math flags only fused
# multiply-add is on: the others would let the compiler optimise away a diverged run's NaNs.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_FLUSH_DENORMALS = 0x8040  # the flush-to-zero and denormals-are-zero bits of x86's MXCSR


def kernel(function: F) -> F:
    """Compile a function that only compiled code calls. It is cached as part of its callers.

    numba tells the closures of one definition apart by a counter that starts anew in each process. Cached code could
    then silently call another closure of the same number, such as a strip of another width, so each gets its own name.
    """
    if function.__closure__:
        function.__qualname__ += f"_{uuid4().hex}"
    return cast(F, njit(error_model="numpy", no_cpython_wrapper=True, **_OPTIONS)(function))


def entry(function: F) -> F:
    """Compile a function that Python calls, and cache it with all that it calls, apart for each processor."""
    function.__qualname__ += "_" + blake2b(f"{TRIPLE} {CPU} {FEATURES}".encode(), digest_size=8).hexdigest()
    return compiled(nogil=True, **_OPTIONS)(function)


def same_types(function: F) -> F:
    """An `entry` whose caller always passes the same types, so that only the first call looks at them.

    Looking at a network's buffers takes numba as long as a step on a few rows.
    """
    dispatcher: Any = function
    code = None

    def call(*arguments: Any) -> Any:
        nonlocal code
        if code is None:
            code = dispatcher.compile(tuple(map(typeof, arguments)))
        return code(*arguments)

    return cast(F, call)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """numba's decorator for a function written in LLVM's own language, with a type for mypy."""
    return cast(Callable[..., Any], extending.intrinsic(definition))


@intrinsic
def use_widest_vectors(_typing: Any) -> Any:
    """For the calling function's loops. LLVM would use half of an AVX-512 register, to spare older Intel cores."""

    def emit(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # llvmlite's own `add` lacks this one

    return types.void(), emit


def _call_mxcsr(builder: Any, instruction: str, slot: Any) -> None:
    if TRIPLE.startswith("x86_64"):  # ARM cores handle denormals at full speed
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.sse.{instruction}")
        builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


@intrinsic
def flush_denormals(_typing: Any) -> Any:
    """Treat denormals as zero in this thread, and return the mode to give to `restore_mode`.

    A dead unit's moments and weights decay into denormals, which cost Intel cores a hundred cycles each.
    """

    def emit(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, cgutils.int32_t(0))
        _call_mxcsr(builder, "stmxcsr", slot)
        mode = builder.load(slot)
        builder.store(builder.or_(mode, cgutils.int32_t(_FLUSH_DENORMALS)), slot)
        _call_mxcsr(builder, "ldmxcsr", slot)
        return mode

    return types.uint32(), emit


@intrinsic
def restore_mode(_typing: Any, _mode: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        _call_mxcsr(builder, "ldmxcsr", cgutils.alloca_once_value(builder, arguments[0]))

    return types.void(types.uint32), emit
