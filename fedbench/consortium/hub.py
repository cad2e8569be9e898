"""The coordinator's end of the network."""

import errno
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import TIMEOUT_MAX
from typing import Self

from fedbench.consortium.flare import require_flare
from fedbench.consortium.kits import Kit
from fedbench.consortium.parts import PART_BYTES, Assembly, Signal, WirePart
from fedbench.consortium.tls import coordinator_context
from fedbench.core.errors import InputError
from fedbench.federation.messages import MOST_BYTES, MalformedError


class SiteLostError(Exception):
    """A site gave no answer. The text is a clause that starts with its name."""

    def __init__(self, site: str, why: str = "was lost") -> None:
        super().__init__(site, why)
        self.site, self.why = site, why

    def __str__(self) -> str:
        return f"{self.site} {self.why}"


@dataclass
class _OpenCall:
    site: str
    timeout: float
    start: float = field(default_factory=time.monotonic)
    number: int = field(default_factory=lambda: secrets.randbits(64))
    inbox: SimpleQueue[WirePart | Exception] = field(default_factory=SimpleQueue)

    def next_part(self) -> WirePart:
        left = self.start + self.timeout - time.monotonic()
        try:
            part = self.inbox.get(timeout=min(max(left, 0), TIMEOUT_MAX))
        except Empty:
            raise SiteLostError(self.site, f"did not answer within {self.timeout:g} s") from None
        if isinstance(part, Exception):
            raise part
        if part.signal == Signal.REFUSED:
            raise SiteLostError(self.site, "refused the request as malformed")
        if part.signal == Signal.FAILED:
            raise SiteLostError(self.site, "failed while answering")
        return part


class Hub:
    """Listens for the sites while its context is open, and calls them.

    Args:
        kit: The coordinator's kit.
        warn: Takes a sentence about a refused party or a kit in use twice, each once. It runs on the network's thread.

    Raises:
        InputError: The kit is a site's, FLARE is not installed, or on entering, the port cannot be used.
    """

    def __init__(self, kit: Kit, warn: Callable[[str], None]) -> None:
        if not kit.is_coordinator:
            raise InputError(f"{kit.folder} is the kit of the site '{kit.name}'. Name the coordinator's kit.")
        require_flare()
        from fedbench.consortium.cell import BytesCell

        self._kit, self._warn = kit, warn
        self._warned: set[str] = set()
        self._calls: dict[str, _OpenCall] = {}
        self._cell = BytesCell(kit, coordinator_context(kit, self._on_stranger), self)

    def __enter__(self) -> Self:
        try:
            self._cell.listen()
        except BaseException as error:
            self._cell.close()
            if isinstance(error, OSError):
                raise _cannot_listen(self._kit, error) from None
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._cell.close()
        finally:
            for site in self._kit.sites:
                self.on_lost(site)

    def connected(self) -> set[str]:
        """The names of the sites that are connected now."""
        return self._cell.connected()

    def call(self, site: str, payload: bytes, timeout: float) -> bytes:
        """The site's reply to `payload`. One call for each site may be open at a time, from any thread.

        Raises:
            SiteLostError: The site is not connected, disconnects, restarts or fails, or `timeout` seconds pass.
            MalformedError: The reply is over MOST_BYTES, or its parts do not fit together.
            InputError: The payload is over MOST_BYTES.
        """
        if len(payload) > MOST_BYTES:
            raise InputError(f"A request of {len(payload):,} bytes is over the limit of {MOST_BYTES:,}.")
        call = _OpenCall(site, timeout)
        if self._calls.setdefault(site, call) is not call:
            raise RuntimeError(f"a call to {site} is already open")
        try:
            return self._fetch_reply(call, self._send_request(call, payload))
        finally:
            del self._calls[site]
            self._cell.send(site, WirePart(Signal.DONE, call.number))

    def _send_request(self, call: _OpenCall, payload: bytes) -> WirePart:
        """Returns the first part of the reply."""
        answer = self._exchange(call, WirePart.cut(call.number, payload, 0))
        for offset in range(PART_BYTES, len(payload), PART_BYTES):
            if (answer.signal, answer.offset) != (Signal.MORE, offset):
                raise MalformedError("came before the whole request was sent")
            answer = self._exchange(call, WirePart.cut(call.number, payload, offset))
        return answer

    def _fetch_reply(self, call: _OpenCall, part: WirePart) -> bytes:
        assembly = Assembly()
        while (reply := assembly.add(part)) is None:
            part = self._exchange(call, WirePart(Signal.MORE, call.number, offset=assembly.size))
        return reply

    def _exchange(self, call: _OpenCall, part: WirePart) -> WirePart:
        if not self._cell.send(call.site, part):
            raise SiteLostError(call.site, "is not connected")
        return call.next_part()

    def on_message(self, peer: str, message: bytes) -> None:
        call = self._calls.get(peer)
        if call is None:
            return
        try:
            part = WirePart.unpack(message)
        except MalformedError as error:
            call.inbox.put(error)
            return
        if part.call == call.number:  # or else it answers a call that was given up
            call.inbox.put(part)

    def on_lost(self, peer: str, why: str = "disconnected") -> None:
        if call := self._calls.get(peer):
            call.inbox.put(SiteLostError(peer, why))

    def on_replaced(self, peer: str) -> None:
        self.on_lost(peer, "connected anew")
        self._warn_once(
            f"{peer} connected while it was still connected: its machine or network restarted, or two processes "
            "use its kit. Only the newer connection is kept."
        )

    def on_impostor(self) -> None:
        self._warn_once("A party was refused: the name that it gave is not its certificate's, or not a site's.")

    def _on_stranger(self) -> None:
        self._warn_once(
            f"A party was refused: its kit has expired or is not of this consortium ({self._kit.consortium}). "
            "Every site needs the kit that was written together with the coordinator's."
        )

    def _warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._warn(text)


def _cannot_listen(kit: Kit, error: OSError) -> InputError:
    if error.errno == errno.EADDRINUSE:
        return InputError(f"Port {kit.port} is in use. Stop the other coordinator, or whatever else listens there.")
    if error.errno == errno.EACCES:
        return InputError(f"This user may not listen on port {kit.port}. Write new kits with a port above 1023.")
    return InputError(f"The coordinator cannot listen at {kit.address}: {error.strerror or error}")
