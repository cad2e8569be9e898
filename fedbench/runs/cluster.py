"""Trainings on a Dask cluster."""

import logging
import pickle
import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from fedbench.core.errors import InputError
from fedbench.core.extras import not_installed
from fedbench.core.plugins import describe
from fedbench.data.prepare import Prepared
from fedbench.federation.monitor import Stop
from fedbench.runs.cache import code_digest
from fedbench.runs.expand import Run
from fedbench.runs.workers import Lost, Outcome, Workers, attempt

POLL_SECONDS = 2.0


class Cluster(Workers):
    """Dask workers need no shared disk, and may come and go."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ModuleNotFoundError:
            raise not_installed("--scheduler needs Dask", "dask[distributed]") from None
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at '{address}': {error}") from None
        self.address, self.executor = address, self.client.get_executor(pure=False)
        self._sent: dict[Path, Any] = {}
        self._calls: dict[Future[Outcome], tuple[Run, Stop | None]] = {}
        self._had_workers, self._closed = True, threading.Event()
        self._count_workers()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, run: Run, stop: Stop | None = None) -> Future[Outcome]:
        self._check_scheduler()
        if run.shared.path not in self._sent:
            # A task, not scattered data: the scheduler can then give it out again after a worker dies.
            with warnings.catch_warnings(action="ignore"):  # that the task is large
                rows = pickle.dumps(run.shared.open())
                self._sent[run.shared.path] = self.client.submit(pickle.loads, rows, pure=False)
        future: Future[Outcome] = self.executor.submit(
            _attempt_remotely, run, self._sent[run.shared.path], stop, code_digest()
        )
        self._calls[future] = run, stop
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        """The scheduler redoes a lost worker's trainings a few times. One that it gives up on is sent once more."""
        call, outcome = self._calls.pop(future, None), self._result(future)
        if call and isinstance(outcome, Lost):
            self._sent.pop(call[0].shared.path, None)  # the rows' own task may be the one that failed
            again = self.submit(*call)
            del self._calls[again]
            return self._result(again)
        return outcome

    def close(self, finished: bool) -> None:
        from distributed.utils import silence_logging_cmgr

        self._closed.set()
        with silence_logging_cmgr(logging.CRITICAL):  # a client that is still reconnecting logs a traceback
            self.client.close()

    def _result(self, future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except Exception as error:  # `attempt` raises none, so this is the cluster's
            self._check_scheduler()
            return Lost(f"The cluster could not run it. {describe(error)}")

    def _check_scheduler(self) -> None:
        if self.client.status != "running":
            raise OSError(
                f"The Dask scheduler at '{self.address}' no longer answers. "
                "Finished trainings are kept: the same command goes on from them"
            )

    def _watch(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with suppress(Exception):  # a lost scheduler also ends the trainings' futures, and is reported there
                self._count_workers()

    def _count_workers(self) -> None:
        """Having none is no error, since a cluster that scales by demand starts so."""
        threads = sum(self.client.nthreads().values())
        self.count = max(1, threads)
        self.backlog = 3 * self.count
        if self._had_workers and not threads:
            logging.getLogger("fedbench").warning(
                "The Dask scheduler at '%s' has no workers, so training waits. Start one with: dask worker %s",
                self.address,
                self.address,
            )
        self._had_workers = threads > 0


def _attempt_remotely(run: Run, data: Prepared, stop: Stop | None, digest: str) -> Outcome:
    if digest != code_digest():
        return Lost("A worker has another version of fedbench. Install the same one on every machine.")
    return attempt(run, data, stop)
