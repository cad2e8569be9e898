"""The table reader against pandas, which does none of its tidying, on one file of mixed columns."""

import numpy as np
import pandas as pd
import pytest

from fedbench.data.reading import read_table

ROWS = 50_000


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    rng = np.random.default_rng(0)
    counts = {f"count{n}": rng.integers(0, 10**n, ROWS) for n in range(1, 7)}
    rates = {f"rate{n}": rng.lognormal(size=ROWS).round(6) for n in range(4)}
    words = {f"word{n}": rng.choice(["tcp", "udp", "dns", "http", "-"], ROWS) for n in range(6)}
    path = tmp_path_factory.mktemp("reading") / "flows.csv"
    pd.DataFrame(counts | rates | words).to_csv(path, index=False)
    return path


def test_read_table(benchmark, flows):
    benchmark.pedantic(read_table, (flows,), rounds=7, warmup_rounds=1)


def test_pandas_read_csv(benchmark, flows):
    benchmark.pedantic(pd.read_csv, (flows,), rounds=7, warmup_rounds=1)
