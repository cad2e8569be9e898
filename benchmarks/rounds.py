"""Whole rounds at the benchmark shape. `python -m benchmarks.rounds` prints what they cost."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.references import (
    CLIENTS,
    NETWORK,
    ROWS,
    bare_products,
    cpu_seconds,
    fused_training,
    shards,
)
from fedbench import Study
from fedbench.core.classes import Classes
from fedbench.data.prepare import Prepared
from fedbench.partition import Partition
from fedbench.simulation.federate import simulate


def whole_rounds(clients: int = CLIENTS, rows: int = ROWS, rounds: int = 1) -> Callable[[], object]:
    """The engine's own path: dealing rows, training, messages, aggregation, and scoring 30% more rows."""
    sizes = [clients * rows, clients * rows // 7, 2 * clients * rows // 7]
    (everything,) = shards(1, sum(sizes))
    meta = pd.DataFrame({"y": everything.y, "part": np.repeat(range(3), sizes)})
    classes = Classes(tuple(map(str, range(NETWORK.sizes[-1]))), normal=1)
    data = Prepared(everything.x, meta, classes, encoder=None, card=None)
    partition = Partition(np.arange(sum(sizes)) % clients, tuple(map(str, range(clients))))
    plan = Study.load({"rounds": rounds}).variants["default"]
    return lambda: simulate(data, partition, plan, 0)


def main() -> None:
    cases = {  # the work, how many rounds it is, and how often it is timed
        "local training": (fused_training(shards()), 1, 10),
        "bare products": (bare_products(shards()), 1, 10),
        "whole round": (whole_rounds(rounds=5), 5, 4),
        "whole round, 1,000 clients": (whole_rounds(1000, 170, rounds=5), 5, 4),
    }
    with threadpool_limits(1):
        for name, (work, rounds, repeats) in cases.items():
            print(f"{cpu_seconds(work, repeats) / rounds:7.3f} s  {name}")


if __name__ == "__main__":
    main()
