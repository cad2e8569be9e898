"""What a call holds. Beside a training's own messages there are a few steps, each a checked JSON object."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import Field, ValidationError

from fedbench.core.arrays import Array
from fedbench.core.errors import InputError
from fedbench.core.settings import Section
from fedbench.federation.messages import MalformedError, Message, Reply, Request, vector_of

# In their order. Those from OPEN on come again for each `data` section, from SPLIT on for each seed, and from ENCODE
# on for each run.
HELLO, OPEN, AGREE, SPLIT = "hello", "open data", "agree", "split"
COST = "cost"  # once a session, before any training
ENCODE, BEGIN, FINISH, END = "encode", "begin training", "finish run", "end"
JSON, TROUBLE = "json", "trouble"

Whole = Annotated[int, Field(ge=0, lt=2**53, strict=True)]
Keys = dict[str, Any]
S = TypeVar("S", bound=Section)


class RefusalError(InputError):
    """What a site will not do. The text holds nothing from its rows, so the coordinator is told it too."""


class Hello(Section):
    version: str
    study: str
    plans: dict[str, Keys]  # by variant, so that a site can refuse before any work


class Open(Section):
    data: Keys  # the keys that the study decides for all sites


class Split(Section):
    seed: Whole
    masked: bool  # whether preparation's sums will be


class RowCounts(Section):
    """How many rows a site holds, by class as the input names it."""

    read: Whole
    before: dict[str, Whole]
    after: dict[str, Whole]


class Encoded(Section):
    rows: Whole  # training rows
    fingerprint: str  # changes with the site's rows, and tells nothing of them to anyone without its key


class Cost(Section):
    epsilon: float  # of the private trainings that the coordinator does not have yet


class RunTerms(Section):
    """One run, at its beginning and at its end."""

    variant: str
    seed: Whole
    plan: Keys
    training: str  # the hash of all that decides it


class End(Section):
    problem: str | None


class Trouble(Section):
    """A site's answer in place of the one that was asked for."""

    kind: Literal["restarted", "refused", "malformed", "diverged", "failed"]
    text: str = ""


@cache
def this_version() -> str:
    """With a hash of the code, since sites that differ at all may not add up."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{version('fedbench-ids')} (code {sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:12]})"


def as_array(content: Section) -> Array:
    return np.frombuffer(content.model_dump_json().encode(), np.uint8)


def step(task: str, content: Section | None = None, **arrays: Array) -> Request:
    return Request(task, counted=False, arrays=arrays if content is None else arrays | {JSON: as_array(content)})


def reply_with(content: Section, name: str = JSON) -> Reply:
    return Reply(arrays={name: as_array(content)})


def read(message: Message, form: type[S], name: str = JSON) -> S:
    """Raises `MalformedError`."""
    try:
        return form.model_validate_json(vector_of(message.arrays, name, np.uint8).tobytes())
    except (KeyError, ValidationError):
        raise MalformedError(f"is no valid '{form.__name__}'.") from None


def pack(session: int, requests: Sequence[bytes]) -> bytes:
    """One call. All but the last request need no reply: they waited for this trip."""
    arrays = {str(k): np.frombuffer(request, np.uint8) for k, request in enumerate(requests)}
    return Message(values={"session": session}, arrays=arrays).encode()


def unpack(call: bytes) -> tuple[float, list[Request]]:
    """Raises `MalformedError`."""
    message = Message.decode(call)
    requests = [Request.decode(vector_of(message.arrays, name, np.uint8).tobytes()) for name in message.arrays]
    if "session" not in message.values or not requests or not all(isinstance(r.task, str) for r in requests):
        raise MalformedError("is no call.")
    return message.values["session"], requests
