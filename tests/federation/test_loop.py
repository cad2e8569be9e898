import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fedbench import Study
from fedbench.evaluation.curves import to_target
from fedbench.federation.compression import TopK
from fedbench.models.learner import Trained
from fedbench.simulation.clock import Clock
from tests.federation.stubs import StubLearner, round_loop
from tests.tables import run


class Stepper(StubLearner):
    """Adds a client's row count to the weights, times 1, 2, 3..."""

    def train(self, weights, shard, key, correction=None):
        return Trained(weights + len(shard.y) * np.arange(1, self.size + 1, dtype=np.float32), 0.0, 1)


def federation(rows, overrides, size=1):
    """Each client takes as many seconds as it has rows, and transfer takes none."""
    clock = {"median": float(np.mean(rows)), "sigma": 0, "by_rows": True, "mbit_per_second": 1e12}
    plan = Study.load({"clock": clock}, overrides).variants["default"]
    return round_loop(Stepper(size), plan, rows)


def test_staleness_and_mixing_on_a_hand_worked_schedule():
    # time  client  downloaded  sends  staleness  share  weights after
    #   2     0        0          2        0        1        2
    #   4     0        2          4        0        1        4
    #   5     1        0          5        2       1/3      13/3
    #   6     0        4          6        1       1/2      31/6
    server = federation([2, 5], {"strategy.kind": "fedasync"})
    first = server.run_round(1)
    assert (server.weights[0], server.link.meter.now) == pytest.approx((4, 4))
    updates = first + server.run_round(2)
    assert [(u.client, u.round, u.staleness, u.weights[0]) for u in updates] == [
        (0, 1, 0, 2),
        (0, 1, 0, 4),
        (1, 2, 2, 5),
        (0, 2, 1, 6),
    ]
    assert (server.weights[0], server.link.meter.now) == pytest.approx((31 / 6, 6))
    assert server.link.meter.arrivals == [3, 1]


def test_a_synchronous_round_takes_its_slowest_clients_time():
    server = federation([2, 5], {"clock.mbit_per_second": 64e-6})  # one second for 4 bytes each way
    for round in (1, 2):
        assert {update.staleness for update in server.run_round(round)} == {0}
    assert (server.link.meter.now, server.weights[0]) == pytest.approx((12, 2 * (2 * 2 + 5 * 5) / 7))


def test_training_times_are_log_normal():
    times = [Clock().training_time(0, turn, client, 1) for turn in range(100) for client in range(10)]
    assert stats.kstest(times, stats.lognorm(0.5).cdf).pvalue > 0.05


@given(st.integers(1, 3000), st.floats(0.001, 1))
def test_top_k_keeps_the_largest_entries_in_the_smaller_encoding(size, share):
    delta = np.random.default_rng(size).normal(size=size).astype(np.float32)
    k = max(1, round(share * size))
    message = TopK(share).encode(delta)
    expected = np.where(np.abs(delta) >= np.sort(np.abs(delta))[-k], delta, 0)
    np.testing.assert_array_equal(TopK(share).decode(message, size), expected)
    positions = min(np.ceil(size / 8), k * (1 if size <= 256 else 2)) if k < size else 0
    assert len(message) == 4 * k + positions


def test_byte_counts_are_the_encoded_lengths():
    server = federation([2, 5, 3], {"compression.kind": "topk", "strategy.kind": "fedasync"}, size=1000)
    updates = server.run_round(1) + server.run_round(2)
    assert sum(server.link.meter.bytes_up) == sum(len(TopK().encode(u.delta)) for u in updates) == 6 * (200 * 4 + 125)
    assert sum(server.link.meter.bytes_down) == 6 * 4000


def test_error_feedback_sends_later_what_was_left_out():
    server = federation([1], {"compression": {"kind": "topk", "share": 0.34, "error_feedback": True}}, size=3)
    assert [server.run_round(r)[0].delta.tolist() for r in (1, 2, 3)] == [[0, 0, 3], [0, 4, 0], [0, 0, 6]]


def test_top_k_at_100_percent_is_no_compression(workspace):
    variants = {"plain": {}, "whole": {"compression": {"kind": "topk", "share": 1}}}
    table = run({"variants": variants, "strategy": {"kind": "fedasync"}}).table()
    assert table.loc["plain"].equals(table.loc["whole"])


def test_spending_to_the_target():
    history = [(r, "test", "all", "accuracy", a) for r, a in enumerate([0.5, 0.8, 0.7, 0.9], 1)]
    history += [(r, "train", "all", name, 10.0 * r) for r in range(1, 5) for name in ("time", "bytes_up", "bytes_down")]
    assert to_target(history, 0.8) == {"rounds_to_target": 2, "time_to_target": 20, "bytes_to_target": 40}
    assert np.isnan(list(to_target(history, 0.95).values())).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strategy": {"kind": "fedbuff", "buffer": 13}}, "waits for 13 updates, but only 12 arrived"),
        ({"participation": {"dropout": 0.999999}}, "No client answered"),
        (
            {
                "participation": {"dropout": 0.999999},
                "model": {"kind": "boosted_trees"},
                "strategy": {"kind": "histogram"},
            },
            "No site answered",
        ),
    ],
)
def test_a_model_that_was_never_trained_is_a_failure(workspace, change, message):
    results = run({"variants": {"untrained": change, "just": {"strategy": {"kind": "fedbuff", "buffer": 12}}}})
    (failure,) = results.failures
    assert message in failure["reason"]
    assert list(results.table().index) == ["just"]
