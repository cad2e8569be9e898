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


def test_reading(gate, flows):
    gate(lambda: read_table(flows), reference=lambda: pd.read_csv(flows))
