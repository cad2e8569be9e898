import numpy as np
import pandas as pd

from fedbench.data.traces import STATISTICS, describe, windows


def test_traces(gate):
    events = pd.DataFrame(np.random.default_rng(0).random((100_000, 8)), columns=list("abcdefgh"))
    gate(
        lambda: describe(events, events.columns, windows(np.zeros(len(events), int), 500)),
        reference=lambda: events.groupby(events.index // 500).agg(list(STATISTICS)),
    )
