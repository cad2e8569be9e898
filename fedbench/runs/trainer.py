"""Each run's training: from the cache, from a run that needs the same one, or from a worker."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace

from fedbench.federation.monitor import Stop
from fedbench.federation.training import Training
from fedbench.runs.cache import Cache, training_key
from fedbench.runs.expand import Run
from fedbench.runs.workers import Outcome, Workers


@dataclass
class Task:
    """One training."""

    run: Run
    wanted_by: list[Run] = field(default_factory=list)
    sequels: list["Task"] = field(default_factory=list)  # which wait for it, and go on from it


class Trainer:
    def __init__(self, workers: Workers, fresh: bool) -> None:
        self.workers, self.fresh, self.cache = workers, fresh, Cache()
        self.cached = self.trainings = 0
        self.seconds: dict[str, float] = {}  # by key, of those that did not come from the cache
        self._uncached: dict[Future[Outcome], str] = {}

    def start(self, run: Run, stop: Stop | None = None) -> Future[Outcome]:
        key = training_key(run)
        self.trainings += 1
        if training := None if self.fresh else self.cache.get(key):
            self.cached += 1
            future: Future[Outcome] = Future()
            future.set_result(training)
        else:
            future = self.workers.submit(run, stop)
            self._uncached[future] = key
        return future

    def next_finished(self, pending: Iterable[Future[Outcome]]) -> tuple[Future[Outcome], Outcome]:
        """The outcome is cached at once, so that a command that is killed goes on from there."""
        pending = list(pending)
        wait(pending, return_when=FIRST_COMPLETED)
        future = next(each for each in pending if each.done())
        outcome, key = self.workers.outcome(future), self._uncached.pop(future, None)
        if key and isinstance(outcome, Training):
            self.cache.put(key, outcome)
            self.seconds[key] = outcome.timings["train_seconds"]
        return future, outcome

    def outcomes(
        self, runs: Iterable[Run], running: Callable[[list[Run]], None] = lambda runs: None
    ) -> Iterator[tuple[Run, Outcome]]:
        """Each run with its outcome, as they finish. `running` is told which ones the workers have reached."""
        waiting, pending = deque(self._tasks(runs)), dict[Future[Outcome], Task]()

        def announce(*starting: Run) -> None:
            unfinished = [task.run for future, task in pending.items() if not future.done()]
            running([*unfinished, *starting][: self.workers.count])

        while waiting or pending:
            while waiting and len(pending) < self.workers.backlog:
                announce(waiting[0].run)  # first, since without workers it trains at once
                pending[self.start(waiting[0].run)] = waiting[0]
                waiting.popleft()
            announce()
            future, outcome = self.next_finished(pending)
            task = pending.pop(future)
            yield from ((run, outcome) for run in task.wanted_by)
            for sequel in task.sequels:
                if isinstance(outcome, Training):
                    waiting.appendleft(replace(sequel, run=replace(sequel.run, start=outcome)))
                else:
                    yield from ((run, outcome) for run in sequel.wanted_by)

    def _tasks(self, runs: Iterable[Run]) -> list[Task]:
        """Those that can start at once. A training that others go on from is made once, even if no run wants it."""
        tasks: dict[str, Task] = {}
        first: dict[str, Task] = {}
        for run in runs:
            if (key := training_key(run)) not in tasks:
                tasks[key] = Task(run.trained_as or run)
                if (earlier := tasks[key].run.earlier) and (self.fresh or not self.cache.has(key)):
                    start = training_key(earlier)
                    first[start] = tasks.setdefault(start, Task(earlier))
                    first[start].sequels.append(tasks[key])
                else:
                    first[key] = tasks[key]
            tasks[key].wanted_by.append(run)
        return list(first.values())
