"""A site's end of the network."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Condition, Thread
from typing import Self

from fedbench.consortium.flare import require_flare
from fedbench.consortium.kits import COORDINATOR, Kit
from fedbench.consortium.parts import Assembly, Signal, WirePart
from fedbench.consortium.tls import explain, is_wrong_certificate, silent, site_context
from fedbench.core.errors import InputError
from fedbench.federation.messages import MalformedError

_PATIENCE_SECONDS = 30.0  # for the coordinator to take one more part of the last reply


@dataclass
class _Errand:
    """One call, from its first part until the coordinator is done with it."""

    number: int
    assembly: Assembly | None = field(default_factory=Assembly)  # until the request is whole
    request: bytes | None = None  # until the handler takes it
    reply: bytes | None = None


class Spoke:
    """Dials the coordinator while its context is open, again and again if need be, and answers its calls.

    Leaving the context waits for a reply that is under way, except on Ctrl-C or SystemExit.

    Args:
        kit: A site's kit.
        handle: Turns a request into its reply, one at a time, on a thread of its own. If it raises, the traceback is
            logged here and the coordinator learns only that the call failed.

    Raises:
        InputError: The kit is the coordinator's, or FLARE is not installed.
    """

    def __init__(self, kit: Kit, handle: Callable[[bytes], bytes]) -> None:
        if kit.is_coordinator:
            raise InputError(f"{kit.folder} is the coordinator's kit. Name a site's kit.")
        require_flare()
        from fedbench.consortium.cell import BytesCell

        self._kit, self._handle = kit, handle
        self._trouble = silent(kit)
        self.hopeless = False  # whether dialling again cannot mend the trouble
        self._changed = Condition()
        self._errand: _Errand | None = None
        self._leaving = False
        self._worker = Thread(target=self._work, name="consortium-handler", daemon=True)
        self._cell = BytesCell(kit, site_context(kit), self)

    def __enter__(self) -> Self:
        self._worker.start()
        self._cell.dial(self._on_failure)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            with self._changed:
                self._leaving = True
                self._changed.notify_all()
            if kind is None or issubclass(kind, Exception):
                self._finish_reply()
        finally:
            self._cell.close()
        self._worker.join(0.2)

    def connected(self) -> bool:
        return bool(self._cell.connected())

    def trouble(self) -> str | None:
        """Why the coordinator is out of reach, as a clause such as "nobody listens at host:port", or None."""
        if not self.connected():
            return self._trouble
        return f"the program at {self._kit.address} has stopped answering" if self._cell.is_silent() else None

    def on_message(self, peer: str, message: bytes) -> None:
        try:
            part = WirePart.unpack(message)
        except MalformedError:
            return  # it names no call to refuse
        with self._changed:
            try:
                self._take(part)
            except MalformedError:
                self._errand = None
                self._send(WirePart(Signal.REFUSED, part.call))
            self._changed.notify_all()

    def on_lost(self, peer: str) -> None:
        self._note(f"the connection to {self._kit.address} was closed")
        with self._changed:
            self._errand = None
            self._changed.notify_all()

    def on_replaced(self, peer: str) -> None:
        self.on_lost(peer)

    def on_impostor(self) -> None:
        self._note(f"the party at {self._kit.address} is of this consortium, but is not its coordinator")

    def _take(self, part: WirePart) -> None:
        errand = self._errand if self._errand and self._errand.number == part.call else None
        if part.signal == Signal.REPLACED:
            # Dialling again would throw the other process out in turn, and the two would share the calls.
            self._note("another process has connected with this kit, so this one has stopped dialling")
            self._cell.driver.stopped.set()
            self.hopeless = True
        elif part.signal == Signal.DONE:
            if errand:
                self._errand = None
        elif part.signal == Signal.MORE and errand and errand.reply is not None:
            self._send(WirePart.cut(part.call, errand.reply, part.offset))
        elif errand or not self._leaving:
            self._errand = errand or _Errand(part.call)
            self._assemble(self._errand, part)

    def _assemble(self, errand: _Errand, part: WirePart) -> None:
        if errand.assembly is None:
            raise MalformedError("has a part too many")
        errand.request = errand.assembly.add(part)
        if errand.request is None:
            self._send(WirePart(Signal.MORE, part.call, offset=errand.assembly.size))
        else:
            errand.assembly = None

    def _work(self) -> None:
        while taken := self._next_request():
            self._answer(*taken)
            del taken  # up to 512 MiB, which need not wait for the next call

    def _next_request(self) -> tuple[_Errand, bytes] | None:
        with self._changed:
            while not self._leaving:
                errand = self._errand
                if errand and errand.request is not None:
                    request, errand.request = errand.request, None
                    return errand, request
                self._changed.wait()
        return None

    def _answer(self, errand: _Errand, request: bytes) -> None:
        try:
            reply = self._handle(request)
            first = WirePart.cut(errand.number, reply, 0)
        except BaseException:  # even SystemExit, which would end only this thread and leave the call waiting
            logging.getLogger(__name__).exception("The site failed while answering the coordinator.")
            reply, first = b"", WirePart(Signal.FAILED, errand.number)
        with self._changed:
            if self._errand is errand:
                errand.reply = reply
                self._send(first)

    def _finish_reply(self) -> None:
        # Once nobody waits for the handler's reply, there is no reason to wait for the handler.
        while self._worker.is_alive() and self._errand:
            self._worker.join(0.05)
        with self._changed:
            while self._errand and self._errand.reply is not None and self._changed.wait(_PATIENCE_SECONDS):
                pass

    def _send(self, part: WirePart) -> None:
        self._cell.send(COORDINATOR, part)

    def _on_failure(self, error: Exception) -> None:
        self._note(explain(error, self._kit))
        self.hopeless |= is_wrong_certificate(error)

    def _note(self, trouble: str) -> None:
        if not self._cell.driver.stopped.is_set():  # the reason for stopping stays
            self._trouble = trouble
