"""Where trainings run: in this process, in a pool of others, or on a Dask cluster."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from joblib.externals.loky import ProcessPoolExecutor, cpu_count
from joblib.externals.loky.process_executor import TerminatedWorkerError

from fedbench.core.caches import cache_folder
from fedbench.core.errors import DivergedError, InputError
from fedbench.core.files import scratch_folder
from fedbench.core.plugins import describe, providing
from fedbench.data.prepare import Prepared
from fedbench.federation.monitor import Stop, StoppedError
from fedbench.federation.training import Training
from fedbench.models.kinds import MODELS
from fedbench.models.memory import out_of_memory
from fedbench.runs.cores import Share, Shares
from fedbench.runs.expand import Run
from fedbench.simulation.threads import Cores, one_core
from fedbench.simulation.train import train


@dataclass(frozen=True)
class Failure:
    reason: str


class Lost(Failure):
    """The cluster's fault, which says nothing about the run's settings."""


Outcome = Training | Failure | StoppedError


def attempt(run: Run, data: Prepared | None = None, stop: Stop | None = None, cores: Cores = one_core) -> Outcome:
    """Train, turning any error into a failure of this run alone."""
    try:
        with providing(run.plugins):
            return train(data or run.shared.open(), run.partition, run.settings, run.seed, stop, cores, run.start)
    except StoppedError as stopped:
        return stopped
    except (DivergedError, InputError) as error:
        return Failure(str(error))
    except MemoryError as error:
        return Failure(out_of_memory(error, MODELS.build(run.settings.model).to_shrink))
    except Exception as error:
        return Failure(describe(error))


class Workers:
    """This process alone. A subclass sends the same call elsewhere."""

    count = 1
    backlog = 1  # how many trainings to hand over before waiting for one

    def submit(self, run: Run, stop: Stop | None = None) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(attempt(run, None, stop))
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        return future.result()

    def close(self, finished: bool) -> None:
        pass


class Processes(Workers):
    """One for each core. With fewer trainings than that, each puts its share of the cores to work as threads."""

    def __init__(self, count: int) -> None:
        self.count, self.backlog = count, 3 * count  # they go on while the parent scores
        self.files = ExitStack()
        self.shares = Shares(
            count, 2 * self.backlog, self.files.enter_context(scratch_folder(cache_folder())) / "cores"
        )
        # loky starts fresh interpreters, as OpenMP needs, without running the caller's script again.
        threads = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        self.pool = ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),), env=threads)

    def submit(self, run: Run, stop: Stop | None = None) -> Future[Outcome]:
        share = self.shares.take()
        try:
            future: Future[Outcome] = self.pool.submit(_attempt_with, share, run, stop)
        except TerminatedWorkerError:
            raise OSError(KILLED) from None
        future.add_done_callback(lambda _: self.shares.give_back(share))
        return future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except TerminatedWorkerError:
            raise OSError(KILLED) from None

    def close(self, finished: bool) -> None:
        with self.files:
            self.pool.shutdown(kill_workers=not finished)


KILLED = "A worker was killed, perhaps for lack of memory. Finished trainings are kept: go on with a lower --jobs"


def _attempt_with(share: Share, run: Run, stop: Stop | None) -> Outcome:
    return attempt(run, None, stop, share.open())


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            threading.Event().wait(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    from fedbench.runs.cluster import Cluster  # it builds on this module

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}, but it should be at least 1.")
    count = jobs or cpu_count()
    workers = Cluster(scheduler) if scheduler else Processes(count) if count > 1 else Workers()
    finished = False
    try:
        yield workers
        finished = True
    finally:
        workers.close(finished)
