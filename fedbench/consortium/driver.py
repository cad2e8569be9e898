"""FLARE's WebSocket driver, made to report its failures and to stop when told."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from nvflare.fuel.f3.drivers import aio_http_driver
from nvflare.fuel.f3.drivers.aio_context import AioContext
from nvflare.fuel.f3.drivers.base_driver import BaseDriver

REDIAL_SECONDS = 1.0
_GOODBYE_SECONDS = 1.0

# The coordinator would take in a message of 2 GiB before anything could refuse it. This is the sites' limit too.
aio_http_driver.MAX_FRAME_SIZE = 4 * 2**20


class SocketDriver(aio_http_driver.AioHttpDriver):  # type: ignore[misc]
    """Its event loop is its own, where FLARE shares one, so that closing can cancel whatever still waits."""

    def __init__(self, context: ssl.SSLContext) -> None:
        BaseDriver.__init__(self)
        self.aio_context = AioContext("fedbench")
        self.app = self.site = None
        self.runner: Any = None
        self.stopped = Event()
        self._context = context
        self._loop_thread = Thread(target=lambda: asyncio.run(self._live()), name="consortium-loop", daemon=True)
        self._opener: Thread | None = None

    @property
    def ssl_context(self) -> ssl.SSLContext:
        return self._context

    @ssl_context.setter
    def ssl_context(self, _: object) -> None:
        """FLARE assigns its own settings before each attempt, which trust too much."""

    def start_listening(self, connector: Any) -> None:
        """Returns once the port is bound. FLARE alone would log a failure and try again for ever."""
        failures: list[Exception] = []

        def listen() -> None:
            try:
                self.listen(connector)
            except Exception as error:
                failures.append(error)

        opener = self._start(listen)
        while not (self.runner and self.runner.addresses):
            opener.join(0.005)
            if failures:
                raise failures[0]

    def start_dialling(self, connector: Any, on_failure: Callable[[Exception], None]) -> None:
        """Connects, and connects again whenever that fails or ends."""

        def dial() -> None:
            while not self.stopped.is_set():
                try:
                    self.connect(connector)
                except Exception as error:
                    on_failure(error)
                self.stopped.wait(REDIAL_SECONDS)

        self._start(dial)

    def close(self) -> None:
        self.stopped.set()
        if self._loop_thread.is_alive():
            self.aio_context.get_event_loop().call_soon_threadsafe(self._closing.set)
            self._loop_thread.join(2 * _GOODBYE_SECONDS)  # a name lookup cannot be cancelled

    def _start(self, work: Callable[[], None]) -> Thread:
        self._loop_thread.start()
        self.aio_context.ready.wait()
        self._opener = Thread(target=work, name="consortium-socket", daemon=True)
        self._opener.start()
        return self._opener

    async def _live(self) -> None:
        loop = self.aio_context.loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda *_: None)
        self.stop_event = loop.create_future()
        self._closing = asyncio.Event()
        self.aio_context.ready.set()
        await self._closing.wait()
        with suppress(Exception):
            await asyncio.wait_for(self._say_goodbye(), _GOODBYE_SECONDS)
        while self._opener and self._opener.is_alive():  # it may be about to start one more attempt
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            await asyncio.sleep(0.01)

    async def _say_goodbye(self) -> None:
        await self._async_shutdown()
        while self.connections:
            await asyncio.sleep(0.005)

    @staticmethod
    async def _read_loop(conn: Any) -> None:
        with suppress(Exception):  # or FLARE would go on counting the connection as open
            await aio_http_driver.AioHttpDriver._read_loop(conn)
