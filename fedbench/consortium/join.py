"""`fedbench join`: one process beside a site's data, which dials the coordinator and answers until the study ends."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

import numpy as np
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from fedbench.consortium import wire
from fedbench.consortium.journal import ERRORS, MESSAGES, Journal, kind_of, printable
from fedbench.consortium.kits import Kit
from fedbench.consortium.member import Member
from fedbench.consortium.network import Spoke
from fedbench.consortium.policy import Policy
from fedbench.consortium.wire import RefusalError, Trouble
from fedbench.core.errors import DivergedError, InputError
from fedbench.core.files import LOCK
from fedbench.core.plugins import describe
from fedbench.federation.masks import MaskingError
from fedbench.federation.messages import MalformedError, Reply, Request

LOOK_SECONDS = 0.1


class Desk:
    """Turns each call into a reply, and logs both. Of an error, only its kind leaves."""

    def __init__(self, new_member: Callable[[], Member], out: Path, say: Callable[[str], None]) -> None:
        self.new_member, self.journal, self.say = new_member, Journal(out), say
        self.member, self.session = new_member(), float("nan")  # which equals no session
        self.ended = Event()
        self.problem: str | None = None
        self.own_error = ""  # in the last step, since the coordinator names only the first site that failed

    def handle(self, call: bytes) -> bytes:
        try:
            session, requests = wire.unpack(call)
        except MalformedError:
            self.journal.add("received", len(call), "a malformed message")
            return self._sent(_trouble(Trouble(kind="malformed")), "refusal")
        self.journal.add("received", len(call), " + ".join(map(kind_of, requests)))
        try:
            # As in a simulation, libraries get one thread, and overflow is reported as divergence.
            with np.errstate(over="ignore", invalid="ignore"):
                *_, reply = [self._answer(session, request) for request in requests]
        except Exception as error:
            trouble = self._as_trouble(error)
            return self._sent(_trouble(trouble), f"{trouble.kind} {trouble.text}".strip())
        return self._sent(reply, kind_of(requests[-1]))

    def _answer(self, session: float, request: Request) -> Reply:
        if request.task == wire.END:
            if problem := wire.read(request, wire.End).problem:
                self.problem = (
                    self.problem or f"The coordinator stopped the study. {printable(problem)}{self.own_error}"
                )
            elif session != self.session:
                raise _RestartedError
            self.ended.set()
            return Reply()
        self.own_error = ""
        if request.task == wire.HELLO:
            self.member, self.session = self.new_member(), session
        if session != self.session:
            raise _RestartedError
        return self.member.answer(request)

    def _run(self) -> str:
        terms = self.member.terms
        return f"  ({terms.variant}, seed {terms.seed})" if terms else ""

    def _as_trouble(self, error: Exception) -> Trouble:
        if isinstance(error, _RestartedError):
            return Trouble(kind="restarted")
        if isinstance(error, RefusalError):
            self.problem = f"This site refused the study: {printable(str(error))}"
            self.ended.set()
            return Trouble(kind="refused", text=str(error))
        self.journal.add_error(error, self._run())
        if isinstance(error, DivergedError | MalformedError):
            return Trouble(kind="diverged" if isinstance(error, DivergedError) else "malformed")
        cause = error if isinstance(error, InputError) else describe(error)
        self.own_error = f"\nThis site's own error: {cause}"
        self.say(f"Error: {cause} The details are in {self.journal.out / ERRORS}, and the coordinator gets none.")
        return Trouble(kind="failed", text=str(error) if isinstance(error, MaskingError) else "")

    def _sent(self, reply: Reply, kind: str) -> bytes:
        encoded = reply.encode()
        self.journal.add("sent", len(encoded), kind + self._run())
        return encoded


class _RestartedError(Exception):
    """The call belongs to a session that this process did not begin."""


def _trouble(trouble: Trouble) -> Reply:
    return wire.reply_with(trouble, wire.TROUBLE)


def check_out(out: Path) -> None:
    if out.exists() and not (out / MESSAGES).is_file() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"'{out}' exists and `fedbench join` did not make it. Give --out a new or empty folder.")


def take_part(kit: Kit, policy: Policy, desk: Desk) -> None:
    """Returns once the study has ended well, and otherwise raises `InputError`."""
    out = desk.journal.out
    out.mkdir(0o700, parents=True, exist_ok=True)
    (out / MESSAGES).touch()
    try:
        with FileLock(out / LOCK, timeout=0), threadpool_limits(1), Spoke(kit, desk.handle) as spoke:
            _stay(spoke, desk, policy.wait_minutes)
    except Timeout:
        raise InputError(f"Another `fedbench join` is writing to '{out}'. Stop it, or give --out another.") from None
    if desk.problem:
        raise InputError(desk.problem)


def _stay(spoke: Spoke, desk: Desk, minutes: float) -> None:
    last_contact, was_in_reach, told = time.monotonic(), False, ""
    while not desk.ended.wait(LOOK_SECONDS):
        trouble = spoke.trouble()
        if trouble is None or was_in_reach:  # the wait begins only now, since this process may have been suspended
            last_contact, was_in_reach = time.monotonic(), trouble is None
        elif spoke.hopeless:
            raise InputError(f"This site cannot join: {trouble}. Check that it has its own kit of this consortium.")
        elif time.monotonic() - last_contact > 60 * minutes:
            raise InputError(
                f"The coordinator stayed away for {minutes:g} minutes (wait_minutes in the kit's policy): {trouble}. "
                "Finished runs are kept, so the same command goes on."
            )
        state = f"Waiting for the coordinator: {trouble}." if trouble else "Connected to the coordinator."
        if state != told and (trouble is None or time.monotonic() - last_contact > 1):
            desk.say(told := state)
