"""The checks on a turn's reply. Nothing in it is trusted until it has passed them."""

import sys
from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Array, Vector
from fedbench.core.errors import InputError
from fedbench.core.plugins import describe
from fedbench.federation.messages import (
    MOST_BYTES,
    Arrays,
    MalformedError,
    NotFiniteError,
    Reply,
    check_names,
    is_count,
    vector_of,
)
from fedbench.federation.methods.updates import decompress, was_encoded_here
from fedbench.federation.plan import Job
from fedbench.federation.returned import OWN, unpack

# A compressor of one's own may write a weight as text, and add a header.
MOST_BYTES_A_WEIGHT, MOST_HEADER_BYTES = 64, 2**20


class Turn(NamedTuple):
    steps: int
    loss: float
    delta: Vector
    own: dict[str, Array]  # still to be checked, by the method that knows what to expect


def read_turn(job: Job, reply: Reply) -> Turn:
    """Raises `MalformedError`."""
    check_names(reply.values, {"loss", "steps"}, "values")
    steps, loss = reply.values["steps"], reply.values["loss"]
    if not is_count(steps):
        raise MalformedError("has no count for its steps.")
    if isinstance(loss, bool) or not isinstance(loss, float | int | np.floating):
        raise MalformedError("has no number for its loss.")
    arrays, own = reply.arrays, {}
    if len(arrays) > 2:
        arrays = {name: array for name, array in arrays.items() if not str(name).startswith(OWN)}
        own = unpack({name: array for name, array in reply.arrays.items() if name not in arrays})
    delta = read_delta(job, arrays)
    if job.plan.privacy.active:
        loss = np.nan  # DP-SGD releases none
    elif not abs(loss) <= sys.float_info.max:
        raise NotFiniteError("has a loss that is not finite.")
    return Turn(int(steps), float(loss), delta, own)


def read_delta(job: Job, arrays: Arrays) -> Vector:
    """What `compress` made, decompressed."""
    check_names(arrays, {"message", "buffers"}, "arrays")
    sharing, message = job.sharing, vector_of(arrays, "message", np.uint8)
    if len(vector_of(arrays, "buffers", np.float32)) != sharing.size - sharing.parameters:
        raise MalformedError("has the wrong number of buffers.")
    if len(message) > (most := MOST_BYTES_A_WEIGHT * sharing.parameters + MOST_HEADER_BYTES):
        raise MalformedError(f"has an update of {len(message):,} bytes, and the limit is {most:,}.")
    try:
        delta = decompress(job, arrays)
    except Exception as error:  # a compressor of one's own may raise anything
        if was_encoded_here(message):
            raise  # it cannot read what it wrote, which is no fault of the site's
        reason = error if isinstance(error, InputError | MalformedError) else describe(error)
        raise MalformedError(f"cannot be decompressed. {reason}") from None
    if not np.isfinite(delta).all():
        raise NotFiniteError("has an update that is not finite.")
    return delta


def check_own(arrays: Arrays, expected: bool) -> None:
    """What a client's `send` returned. Only the strategy knows their names and shapes."""
    if arrays and not expected:
        raise MalformedError("has arrays that its client does not send.")
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
            raise MalformedError(f"has a {name!r} that is no array of numbers.")
    if (size := sum(array.nbytes for array in arrays.values())) > MOST_BYTES:
        raise MalformedError(f"has {size:,} bytes from the client's `send`, and the limit is {MOST_BYTES:,}.")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise MalformedError(f"has a {name!r} from the client's `send` that is not finite.")
