"""Virtual time. Nothing sleeps, and no result depends on the machine's speed."""

import math
from statistics import NormalDist

from fedbench.core.seeds import uniform
from fedbench.core.settings import NonNegative, Positive, Section

_NORMAL = NormalDist()


class Clock(Section):
    """The study's `clock` section. A local training takes a log-normal time, drawn afresh each turn."""

    median: Positive = 1.0  # seconds
    sigma: NonNegative = 0.5
    mbit_per_second: Positive = 10.0
    by_rows: bool = False  # scale the time by the client's rows over the mean client's

    def training_time(self, seed: int, turn: int, client: int, relative_rows: float) -> float:
        z = _NORMAL.inv_cdf(uniform(seed, "clock", turn, client))
        return self.median * math.exp(self.sigma * z) * (relative_rows if self.by_rows else 1)

    def transfer_time(self, size: int) -> float:
        return 8 * size / (self.mbit_per_second * 1e6)
