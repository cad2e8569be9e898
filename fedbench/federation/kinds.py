"""The values of `strategy.kind`."""

from fedbench.core.kinds import Registry, subclass_of
from fedbench.core.plugins import Plugin
from fedbench.federation.method import Method
from fedbench.federation.methods.alone import Central, Local
from fedbench.federation.methods.histogram import Histogram
from fedbench.federation.methods.random_splits import RandomSplits
from fedbench.federation.methods.rounds import in_rounds
from fedbench.federation.methods.scaffold import Scaffold
from fedbench.federation.plan import Plan
from fedbench.federation.robust.aggregators import CenteredClipping, GeometricMedian, Krum, Median, TrimmedMean
from fedbench.federation.robust.fltrust import FLTrust
from fedbench.federation.robust.method import Defended
from fedbench.federation.strategies import FedAdam, FedAsync, FedAvg, FedAvgM, FedBuff, Strategy
from fedbench.models.kinds import MODELS


def _plugged_in(plugin: Plugin) -> type[Method]:
    return in_rounds(subclass_of(Strategy, "aggregate")(plugin))


METHODS = Registry[Method](
    "strategy",
    {
        "central": Central,
        "local": Local,
        "histogram": Histogram,
        "fedavg": in_rounds(FedAvg),
        "fedasync": in_rounds(FedAsync),
        "fedavgm": in_rounds(FedAvgM),
        "fedadam": in_rounds(FedAdam),
        "fedbuff": in_rounds(FedBuff),
        "scaffold": Scaffold,
        "median": in_rounds(Median, Defended),
        "trimmed_mean": in_rounds(TrimmedMean, Defended),
        "krum": in_rounds(Krum, Defended),
        "geometric_median": in_rounds(GeometricMedian, Defended),
        "centered_clipping": in_rounds(CenteredClipping, Defended),
        "fltrust": in_rounds(FLTrust, Defended),
    },
    _plugged_in,
)


def method_for(plan: Plan) -> Method:
    """A new one, without extensions. Both kinds of tree grow from sums under one name, but not from the same sums."""
    method = METHODS.build(plan.strategy)
    return RandomSplits() if isinstance(method, Histogram) and MODELS.build(plan.model).has_noisy_sums else method
