"""Each cure against its paper's formula, worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedbench import Study, Update
from fedbench.core.errors import InputError
from fedbench.federation.compression import Quantised
from fedbench.federation.cures import FedAdam, FedAvgM, FedBuff, Scaffold
from fedbench.federation.kinds import STRATEGIES
from fedbench.federation.loop import Federation
from fedbench.federation.shards import shard_of
from fedbench.models.learner import Shard, Trained
from tests.tables import prepared, run

ZERO = np.zeros(1, np.float32)


def update(delta, client=0, rows=1, steps=1, staleness=0):
    return Update(client, 1, rows, steps, 0.0, staleness, None, np.float32([delta]))


def test_fedavgm():
    server = FedAvgM(momentum=0.5, lr=2)
    first = server.aggregate(ZERO, [update(4), update(0, rows=3)])
    assert (first[0], server.aggregate(first, [update(3)])[0]) == (2, 2 + 2 * (0.5 + 3))


def test_fedadam():
    server = FedAdam(lr=0.1, beta1=0.5, beta2=0.75, tau=2)
    first = server.aggregate(ZERO, [update(2)])  # m = 1, v = 0.75·4 + 0.25·4 = 4
    second = server.aggregate(first, [update(-4)])  # m = -1.5, v = 3 + 4 = 7
    assert (first[0], second[0]) == pytest.approx((0.1 / 4, 0.1 / 4 - 0.15 / (7**0.5 + 2)))


def test_fedbuff():
    server = FedBuff(buffer=2, lr=0.5)
    assert server.aggregate(ZERO, [update(6, staleness=3), update(1)])[0] == 0.5 * (3 + 1) / 2
    assert server.waits_for == 2


def test_scaffolds_control_variates():
    server = Scaffold()
    server.begin([1, 1, 2], lr=0.5)
    weights = server.aggregate(ZERO, [update(-2, 0, steps=2), update(3, 1, steps=1)])
    # c₀ = 2, c₁ = -6, c₂ = 0, and c = (2 - 6) / 4.
    assert (weights[0], [server.correction(k)[0] for k in range(3)]) == (0.5, [-3, 5, -1])
    server.aggregate(weights, [update(1, 0, steps=2)])  # c₀ = 2 + 1 - 1
    assert server.correction(0)[0] == -3


class Quadratic:
    """Gradient descent on (rows / 2)·(w − rows)², so that clients drift to unlike optima."""

    def initial(self, key):
        return ZERO

    def train(self, weights, shard, key, correction=None):
        for _ in range(10):
            weights = weights - 0.05 * (len(shard.y) * (weights - len(shard.y)) + (correction or 0))
        return Trained(weights, 0.0, 10)


def federated(overrides, rows=(1, 9), rounds=60):
    plan = Study.load({"train": {"optimizer": "sgd", "lr": 0.05}}, overrides).variants["default"]
    shards = [Shard(None, np.zeros(n), None, None) for n in rows]
    server = Federation(Quadratic(), shards, STRATEGIES.build(plan.strategy), plan, seed=0)
    return server, [server.run_round(round) for round in range(1, rounds + 1)]


def test_scaffold_reaches_the_optimum_that_fedavg_drifts_from():
    optimum = (1 + 9**3) / (1 + 9**2)
    server, _ = federated({"strategy.kind": "scaffold"})
    assert server.weights[0] == pytest.approx(optimum, abs=1e-3)
    assert abs(federated({})[0].weights[0] - optimum) > 0.2
    assert server.bytes_down.sum() == 2 * 4 * (1 + 2 * 59)


@pytest.mark.parametrize("kind", ["fedavg", "fedasync", "fedavgm", "fedadam", "fedbuff", "scaffold"])
def test_participation_and_dropout_are_seeded_for_every_strategy(kind):
    overrides = {"strategy.kind": kind, "participation": {"fraction": 0.3, "dropout": 0.25}}
    (server, rounds), (again, _) = (federated(overrides, rows=[1, 2] * 5, rounds=200) for _ in range(2))
    assert server.weights == again.weights
    assert {len(updates) for updates in rounds} == {0, 1, 2, 3}
    assert server.arrivals.sum() == pytest.approx(600 * 0.75, abs=35)
    assert server.arrivals.min() > 25
    assert server.bytes_up.sum() == 4 * server.arrivals.sum()
    assert server.bytes_down.sum() >= 4 * 600


@given(st.integers(1, 500), st.floats(0, 100))
def test_8_bit_quantisation_errs_by_at_most_half_a_level(size, scale):
    delta = np.random.default_rng(size).normal(0, scale, size).astype(np.float32)
    message = Quantised().encode(delta)
    assert len(message) == size + 8
    assert np.abs(Quantised().decode(message, size) - delta).max() <= np.ptp(delta) / 509 + 1e-30


def test_logit_offsets_are_the_log_of_the_holders_class_shares():
    data, plan = prepared(), Study.load({"train": {"logit_adjustment": 2}}).variants["default"]
    rows = np.concatenate([np.flatnonzero(data.y == 0)[:5], np.flatnonzero(data.y == 1)[:2]])
    np.testing.assert_allclose(shard_of(data, rows, plan).offsets, 2 * np.log([0.6, 0.3, 0.1]), rtol=1e-6)


def test_every_method_of_the_leaderboard_runs_and_trees_ignore_the_partition(workspace):
    names = [name for name in Study.load("leaderboard").variants if name.endswith("a01") or name == "trees_iid"]
    results = run("leaderboard", only=names)
    table = results.table()
    assert list(table.index) == names
    assert table.at["trees_iid", "log_loss"] == table.at["trees_a01", "log_loss"]
    assert table.at["int8_a01", "bytes_up"] < 0.26 * table.at["fedavg_a01", "bytes_up"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("strategy.kind=scaffold", "train.optimizer=sgd"),
        ("strategy.kind=histogram", "boosted_trees"),
        ("model.kind=boosted_trees", "histogram"),
    ],
)
def test_methods_that_do_not_fit_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Study.load({}, [change])
