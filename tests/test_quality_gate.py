import numpy as np

from benchmarks.quality import measure, regressions
from fedbench.federation.strategies import FedAvg


def test_quality_has_not_moved(workspace):
    assert regressions(measure("out")) == []


def test_an_aggregator_that_ignores_client_sizes_fails_the_gate(workspace, monkeypatch):
    monkeypatch.setattr(FedAvg, "aggregate", lambda self, _, updates: np.mean([u.weights for u in updates], 0))
    assert any("fedavg_skewed" in line for line in regressions(measure("out", only=["fedavg_skewed"])))
