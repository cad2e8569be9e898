"""Going on from a finished training, which may have come from the cache."""

from dataclasses import dataclass, replace
from typing import NoReturn

from fedbench.data.prepare import Prepared
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Metrics
from fedbench.federation.extension import Extension
from fedbench.federation.link import Link
from fedbench.federation.method import Facts, Method, Models
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import Rows
from fedbench.federation.training import Training
from fedbench.partition import Partition
from fedbench.simulation.federate import federate
from fedbench.simulation.participation import Participation
from fedbench.simulation.plan import SimulatedPlan
from fedbench.simulation.threads import Cores

SPENT = ("time", "bytes_up", "bytes_down", "round_trips", "replies_set_aside")  # what adds up over the two parts


@dataclass
class Finished(Method):
    """Stands for the method that made a training, and has nothing left to ask of the sites."""

    training: Training

    def facts(self, plan: Plan) -> Facts:
        return self.training.facts

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        monitor.history += self.training.history
        return self.training.models

    def at_site(self, job: Job, rows: Rows) -> "Idle":
        return Idle()


class Idle:
    def answer(self, *_: object) -> NoReturn:
        raise NotImplementedError("A finished training has no tasks.")

    logits = answer


def go_on(
    start: Training,
    extension: Extension,
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    cores: Cores,
) -> Training:
    """Every site takes part: a head that was fitted without one might lack its classes."""
    everyone = plan.model_copy(update={"participation": Participation()})
    return joined(start, federate(extension.around(Finished(start)), data, partition, everyone, seed, None, cores))


def joined(start: Training, sequel: Training) -> Training:
    """The sequel, with what both parts spent."""
    added = [_after(record, start.totals.get("all", {})) for record in sequel.history[len(start.history) :]]
    totals = {scope: _added(own, sequel.totals.get(scope, {})) for scope, own in start.totals.items()}
    return replace(sequel, history=[*start.history, *added, *_unchanged(start, added)], totals=totals)


def _added(first: Metrics, second: Metrics) -> Metrics:
    return first | {name: first.get(name, 0) + second[name] for name in SPENT if name in second}


def _after(record: Record, spent: Metrics) -> Record:
    round, part, scope, metric, value = record
    return round, part, scope, metric, value + spent.get(metric, 0) if metric in SPENT else value


def _unchanged(start: Training, added: list[Record]) -> list[Record]:
    """A sequel that sends nothing records no traffic, but its round needs the running totals too."""
    recorded, spent = {record[3] for record in added}, start.totals.get("all", {})
    running = {record[3] for record in start.history}
    return [(added[0][0], "train", "all", name, spent[name]) for name in SPENT if name in running - recorded]
