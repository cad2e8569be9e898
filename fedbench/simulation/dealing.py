"""Pooled rows, dealt to the sites that would hold them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fedbench.core.errors import InputError
from fedbench.core.seeds import generator, key
from fedbench.data.prepare import Prepared
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.partition import Partition


def job_for(data: Prepared, plan: Plan, seed: int) -> Job:
    return Job(plan, seed, data.x.shape[1], data.classes, tuple(data.domains(data.test)))


def pooled(data: Prepared) -> Partition:
    """One site with every row, for the central baselines."""
    return Partition(np.zeros(len(data.y), np.int64), ("all",))


def deal(data: Prepared, partition: Partition, seed: int) -> Iterator[tuple[Rows, HeldOut]]:
    """Each site's rows, in the order of the partition's names."""
    x, y = np.asarray(data.x)[data.train], data.y[data.train]
    if len(partition.names) > 1:  # one site's rows need no copy, which matters for the largest data
        order = np.argsort(partition.client[data.train], kind="stable")
        x, y = x.take(order, axis=0), y[order]
    ends = np.bincount(partition.client[data.train], minlength=len(partition.names)).cumsum().tolist()
    noise = key(seed, "sites", *ends)  # which differs for each site that is held out
    for k, ((first, end), held_out) in enumerate(zip(pairwise([0, *ends]), _held_out(data, partition), strict=True)):
        yield Rows(x[first:end], y[first:end], noise_seed=key(noise, "site", k)), held_out


def _held_out(data: Prepared, partition: Partition) -> Iterator[HeldOut]:
    start = data.validation.start
    rows, sites = slice(start, None), len(partition.names)
    domains = data.domains(rows)
    width = max(1, len(domains))
    group = width * (np.arange(start, len(data.y)) >= data.test.start)
    for d, members in enumerate(domains.values()):
        group[members] += d
    place = partition.client[rows] * 2 * width + group
    order = start + np.argsort(place, kind="stable")
    x, y = np.asarray(data.x).take(order, axis=0), data.y[order]
    first = 0
    for ends in np.bincount(place, minlength=sites * 2 * width).reshape(sites, -1).cumsum(1):
        own = slice(first, first + int(ends[-1]))
        yield HeldOut(x[own], y[own], ends)
        first = own.stop


def trusted(data: Prepared, count: int, seed: int) -> Rows:
    """Validation rows for the server: one of each class first, and then in the classes' shares."""
    rows = np.arange(data.validation.start, data.validation.stop)
    if count > len(rows):
        raise InputError(f"trusted_rows is {count:,}, but there are only {len(rows):,} validation rows.")
    if count:
        rows = generator(seed, "trusted").permutation(rows)
        progress = np.empty(len(rows))  # how far through its class a row is
        for c in np.unique(data.y[rows]):
            own = data.y[rows] == c
            progress[own] = np.arange(own.sum()) / own.sum()
        rows = rows[np.argsort(progress, kind="stable")]
    return Rows(np.asarray(data.x)[rows[:count]], data.y[rows[:count]])
