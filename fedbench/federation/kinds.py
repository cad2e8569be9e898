"""The values of `strategy.kind`: the strategies of the round loop, and the other ways to train."""

from dataclasses import dataclass

from fedbench.core.kinds import Registry, subclass_of
from fedbench.core.settings import Count
from fedbench.federation.cures import FedAdam, FedAvgM, FedBuff, Scaffold
from fedbench.federation.strategies import FedAsync, FedAvg, Strategy


@dataclass
class Central:
    """No federation: one holder has every row.

    With `patience`, it stops after that many rounds without a lower validation loss, and keeps the lowest.
    """

    patience: Count | None = None


@dataclass
class Local:
    """No federation: each client trains alone."""


@dataclass
class Histogram:
    """Boosted trees, grown from the clients' summed histograms."""


STRATEGIES = Registry[Strategy | Central | Local | Histogram](
    "strategy",
    {
        "central": Central,
        "local": Local,
        "histogram": Histogram,
        "fedavg": FedAvg,
        "fedasync": FedAsync,
        "fedavgm": FedAvgM,
        "fedadam": FedAdam,
        "fedbuff": FedBuff,
        "scaffold": Scaffold,
    },
    subclass_of(Strategy, "aggregate"),
)
