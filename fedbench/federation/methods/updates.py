"""An update on its way: compressed at the site, and decompressed at the server.

A module's buffers travel whole, since a rounded variance may be negative.
"""

from weakref import WeakValueDictionary

import numpy as np

from fedbench.core.arrays import Array, Vector
from fedbench.core.errors import InputError
from fedbench.federation.messages import Arrays, Reply
from fedbench.federation.mods import Mod
from fedbench.federation.plan import Job
from fedbench.federation.returned import as_weights

_encoded_here: WeakValueDictionary[int, Array] = WeakValueDictionary()  # messages on their way, by identity


class Compression(Mod):
    """Replaces a reply's `delta`. With error feedback, it keeps what the last message lost."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.unsent: Vector = np.zeros(1, np.float32)

    def on_reply(self, reply: Reply) -> Reply:
        if "delta" not in reply.arrays:
            return reply
        arrays, feedback = dict(reply.arrays), self.job.compressor.error_feedback
        delta = arrays.pop("delta")
        if feedback:
            delta = delta + self.unsent
        arrays |= compress(self.job, delta)
        if feedback:
            self.unsent = delta - decompress(self.job, arrays)
        return Reply(values=reply.values, arrays=arrays)


def compress(job: Job, delta: Vector) -> dict[str, Array]:
    message = job.compressor.encode(delta[: job.sharing.parameters])
    if not isinstance(message, bytes | bytearray | memoryview):
        raise InputError(f"{type(job.compressor).__name__}.encode must return bytes, not {type(message).__name__}.")
    encoded = np.frombuffer(bytes(message), np.uint8)  # which cannot be written to
    _encoded_here[id(encoded)] = encoded
    return {"message": encoded, "buffers": delta[job.sharing.buffers].copy()}


def was_encoded_here(message: Array) -> bool:
    """Whether this process's compressor made it. That tells a bug in a compressor from a site's bad message."""
    return id(message) in _encoded_here


def decompress(job: Job, arrays: Arrays) -> Vector:
    size = job.sharing.parameters
    decoded = as_weights(job.compressor.decode(arrays["message"].tobytes(), size), size, job.compressor, "decode")
    return np.concatenate([decoded, arrays["buffers"]]) if len(arrays["buffers"]) else decoded
