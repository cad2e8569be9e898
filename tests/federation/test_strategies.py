"""Each strategy against its paper's formula, worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedbench import Study, Update
from fedbench.core.errors import InputError
from fedbench.federation.compression import Quantised
from fedbench.federation.rows import Rows
from fedbench.federation.strategies import FedAdam, FedAvgM, FedBuff
from fedbench.models.learner import Trained
from tests.federation.stubs import StubLearner, round_loop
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


class Quadratic(StubLearner):
    """Gradient descent on (rows / 2)·‖w − rows·(1, 2, ...)‖², so that clients drift to different optima."""

    def __init__(self, size, lr):
        self.size, self.lr = size, lr

    def train(self, weights, shard, key, correction=None):
        rows = len(shard.y)
        optimum = rows * np.arange(1, self.size + 1, dtype=np.float32)
        for _ in range(10):
            weights = weights - self.lr * (rows * (weights - optimum) + (0 if correction is None else correction))
        return Trained(weights, 0.0, 10)


class Scripted(StubLearner):
    """Each turn makes the next of these changes in so many steps, and notes its correction."""

    def __init__(self, *turns):
        super().__init__()
        self.turns, self.corrections = iter(turns), []

    def train(self, weights, shard, key, correction=None):
        self.corrections.append(None if correction is None else correction[0])
        change, steps = next(self.turns)
        return Trained(weights + change, 0.0, steps)


def test_scaffolds_control_variates():
    plan = Study.load({"train": {"optimizer": "sgd", "lr": 0.5}, "strategy": {"kind": "scaffold"}}).variants["default"]
    learner = Scripted((-2, 2), (3, 1), (0, 1), (1, 2), (0, 1), (0, 1), *[(0, 1)] * 3)
    server = round_loop(learner, plan, [1, 1, 2])
    server.run_round(1)
    assert server.weights[0] == 0.25
    server.run_round(2)
    server.run_round(3)
    # After one round cᵢ = (2, −6, 0) and c = (2 − 6) / 4. After two cᵢ = (2 + 1 − 1, −6 + 1, 0 + 1) and c = −1/4.
    assert learner.corrections == [None] * 3 + [-3, 5, -1] + [-2.25, 4.75, -1.25]


def federated(overrides, rows=(1, 9), rounds=60, size=1):
    plan = Study.load({"train": {"optimizer": "sgd", "lr": 0.05}}, overrides).variants["default"]
    server = round_loop(Quadratic(size, plan.train.lr), plan, rows)
    return server, [server.run_round(round) for round in range(1, rounds + 1)]


def test_scaffold_reaches_the_optimum_that_fedavg_drifts_from():
    optimum = (1 + 9**3) / (1 + 9**2)
    server, _ = federated({"strategy.kind": "scaffold"})
    assert server.weights[0] == pytest.approx(optimum, abs=1e-3)
    assert abs(federated({})[0].weights[0] - optimum) > 0.2
    assert sum(server.link.meter.bytes_down) == 2 * 4 * (1 + 2 * 59)


@pytest.mark.parametrize("feedback", [True, False])
def test_scaffold_reaches_it_under_top_k_too(feedback):
    compression = {"kind": "topk", "share": 0.2, "error_feedback": feedback}
    # Error feedback delays a step by five rounds here, so even FedAvg needs steps that go only part of the way.
    keys = {"strategy.kind": "scaffold", "compression": compression, "train.lr": 0.002}
    server, _ = federated(keys, rounds=600, size=10)
    np.testing.assert_allclose(server.weights, (1 + 9**3) / (1 + 9**2) * np.arange(1, 11), rtol=1e-3)
    own = [site.mods[0].own for site in server.sites]
    np.testing.assert_allclose(server.strategy.control, 0.1 * own[0] + 0.9 * own[1], atol=1e-3)
    assert sum(server.link.meter.bytes_up) == 600 * 2 * 2 * (2 * 4 + 2)  # two messages a turn


@pytest.mark.parametrize("kind", ["fedavg", "fedasync", "fedavgm", "fedadam", "fedbuff", "scaffold"])
def test_participation_and_dropout_are_seeded_for_every_strategy(kind):
    overrides = {"strategy.kind": kind, "participation": {"fraction": 0.3, "dropout": 0.25}}
    (server, rounds), (again, _) = (federated(overrides, rows=[1, 2] * 5, rounds=200) for _ in range(2))
    assert server.weights == again.weights
    assert {len(updates) for updates in rounds} == {0, 1, 2, 3}
    assert sum(server.link.meter.arrivals) == pytest.approx(600 * 0.75, abs=35)
    assert min(server.link.meter.arrivals) > 25
    assert sum(server.link.meter.bytes_up) == 4 * sum(server.link.meter.arrivals)
    assert sum(server.link.meter.bytes_down) >= 4 * 600


@given(st.integers(1, 500), st.floats(0, 100))
def test_8_bit_quantisation_errs_by_at_most_half_a_level(size, scale):
    delta = np.random.default_rng(size).normal(0, scale, size).astype(np.float32)
    message = Quantised().encode(delta)
    assert len(message) == size + 8
    assert np.abs(Quantised().decode(message, size) - delta).max() <= np.ptp(delta) / 509 + 1e-30


def test_logit_offsets_are_the_log_of_the_clients_class_shares():
    data, plan = prepared(), Study.load({"train": {"logit_adjustment": 2}}).variants["default"]
    rows = np.concatenate([np.flatnonzero(data.y == 0)[:5], np.flatnonzero(data.y == 1)[:2]])
    np.testing.assert_allclose(
        Rows(data.x[rows], data.y[rows]).shard(plan.train, 3).offsets, 2 * np.log([0.6, 0.3, 0.1]), rtol=1e-6
    )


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
