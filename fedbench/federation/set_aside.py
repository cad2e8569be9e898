"""The server's account of the replies that failed its checks."""

from collections import defaultdict
from collections.abc import Sequence

from fedbench.core.errors import DivergedError, InputError
from fedbench.evaluation.metrics import Scoped
from fedbench.federation.messages import MalformedError, NotFiniteError

ENOUGH = 10  # sites that fail one after another, to show that the fault is the training's, however many there are


def diverged(round: int) -> DivergedError:
    return DivergedError(f"Training diverged in round {round}. A lower train.lr may help.")


class SetAside:
    """A bad reply costs only its own site's say. But when no good ones are left, the training fails.

    That is when a round brings no good reply, and those since the last good one came from most of the sites, or
    from `ENOUGH`. A round that happens to draw only a few bad sites goes on.
    """

    def __init__(self, names: Sequence[str], training: int) -> None:
        self.names, self.counts = names, [0] * len(names)
        self.rounds_skipped = 0  # by a robust strategy, for want of updates
        self.too_many = min(training // 2 + 1, ENOUGH)
        self.since_good: dict[str, dict[int, MalformedError]] = defaultdict(dict)  # by task, then by site

    def add(self, task: str, site: int, fault: MalformedError) -> None:
        self.counts[site] += 1
        self.since_good[task][site] = fault

    def end_round(self, task: str, round: int, any_good: bool) -> None:
        if any_good:
            self.since_good[task].clear()
        elif len(self.since_good[task]) >= self.too_many:
            self.fail_if_any(task, round)

    def fail_if_any(self, task: str, round: int) -> None:
        """Raise what explains the bad replies since the last good one, if there were any."""
        for site, fault in sorted(self.since_good[task].items()):
            if isinstance(fault, NotFiniteError):
                raise diverged(round)
            raise InputError(f"Every reply in round {round} was set aside. That of {self.names[site]} {fault}")

    def totals(self) -> Scoped:
        counts = {f"client:{name}": count for name, count in zip(self.names, self.counts, strict=True)}
        totals = {scope: {"replies_set_aside": float(n)} for scope, n in ({"all": sum(self.counts)} | counts).items()}
        if self.rounds_skipped:
            totals["all"]["rounds_skipped"] = float(self.rounds_skipped)
        return totals
