"""Where trainings run: in this process, or in a pool of others."""

import os
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from textwrap import shorten

from joblib.externals.loky import ProcessPoolExecutor, cpu_count
from joblib.externals.loky.process_executor import TerminatedWorkerError

from fedbench.core.errors import DivergedError, InputError
from fedbench.data.prepare import Prepared
from fedbench.federation.plan import Training
from fedbench.federation.train import train
from fedbench.runs.expand import Run


@dataclass(frozen=True)
class Failure:
    reason: str


Outcome = Training | Failure


def attempt(run: Run, data: Prepared | None = None) -> Outcome:
    """Train, turning any error into a failure of this run alone."""
    try:
        return train(data or run.shared.open(), run.partition, run.settings, run.seed)
    except (DivergedError, InputError) as error:
        return Failure(str(error))
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        return Failure(f"{type(error).__name__}: {shorten(str(error), 500)} ({where.filename}, line {where.lineno})")


def train_all(runs: Sequence[Run], jobs: int | None) -> Iterator[tuple[Run, Outcome]]:
    """Each run with its outcome, as they finish."""
    jobs = min(jobs or cpu_count(), len(runs))
    if jobs <= 1:
        yield from ((run, attempt(run)) for run in runs)
        return
    # loky starts fresh interpreters, as OpenMP needs, without running the caller's script again.
    threads = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    pool = ProcessPoolExecutor(jobs, initializer=_serve, initargs=(os.getpid(),), env=threads)
    try:
        pending = {pool.submit(attempt, run): run for run in runs}
        for future in as_completed(pending):
            try:
                yield pending.pop(future), future.result()
            except TerminatedWorkerError:
                raise OSError("A worker was killed, perhaps for lack of memory. Try a lower --jobs.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            threading.Event().wait(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
