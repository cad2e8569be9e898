"""The robust strategies, against hand-worked values and those of Flower 1.42 and ByzFL 0.0.11."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.federation.methods.turn import RoundSite
from fedbench.federation.robust.fltrust import by_trust
from fedbench.models.learner import LayerShape, Trained
from fedbench.partition import PARTITIONERS
from fedbench.simulation.train import train
from tests.federation.stubs import StubLearner, round_loop
from tests.tables import flows, prepared

NINE = [
    *([0.4, 1.5, -1.8], [1.7, 0.0, -0.8], [-0.8, -1.1, -0.2], [0.8, 0.6, 0.6], [-1.7, -1.6, 1.6]),
    *([1.0, 2.2, 1.2], [-1.0, 1.3, 0.6], [4.6, 1.6, 4.0], [3.7, 6.7, 4.3]),
]
KINDS = ["median", "trimmed_mean", "krum", "geometric_median", "centered_clipping"]
STEPS = [{}, {"mix": True}, {"clip": "adaptive", "mix": True}]


class Given(StubLearner):
    """Client k, which has k + 1 rows, adds the k-th delta. The last `buffers` weights are buffers."""

    def __init__(self, deltas, buffers=0):
        self.deltas, self.buffers = np.float32(deltas), buffers
        self.size = self.deltas.shape[1]

    def layers(self):
        return [LayerShape("all", (self.size - self.buffers,)), LayerShape("running", (self.buffers,), buffer=True)]

    def train(self, weights, shard, key, correction=None):
        return Trained(weights + self.deltas[len(shard.y) - 1], 0.0, 1)


def settings(keys):
    return Study.load(keys).variants["default"]


def loop_of(deltas, strategy, buffers=0, **keys):
    return round_loop(Given(deltas, buffers), settings({"strategy": strategy, **keys}), range(1, len(deltas) + 1))


def after(deltas, strategy, rounds=1, **keys):
    loop = loop_of(deltas, strategy, **keys)
    for round in range(1, rounds + 1):
        loop.run_round(round)
    return loop.weights.tolist()


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ({"kind": "median"}, 3),
        ({"kind": "trimmed_mean"}, (1 + 3 + 7) / 3),
        ({"kind": "krum"}, 1),  # the two nearest give scores of 1 + 9, 1 + 4, 4 + 9, 16 + 36, and far more
        ({"kind": "krum", "keep": 3}, (1 + 0 + 3) / 3),
        ({"kind": "geometric_median"}, 3),  # on a line it is the median
        ({"kind": "centered_clipping", "radius": 1}, (4 + 2.4 + 1.72) / 5),  # each step's clipped offsets, summed
        ({"kind": "centered_clipping"}, (10 + 2 + 1.6) / 5),  # at radii of 3, 2 and 2.4
        ({"kind": "trimmed_mean", "hostile": 0, "clip": 2}, (0 + 1 + 2 + 2 + 2) / 5),
        ({"kind": "krum", "keep": 4, "clip": "adaptive"}, (0 + 1 + 3 + 7) / 4),
        ({"kind": "median", "mix": True}, (0 + 1 + 3 + 7) / 4),
    ],
)
def test_hand_worked_values(strategy, expected):
    assert after([[0], [1], [3], [7], [100]], strategy) == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        # flwr.server.strategy.aggregate: aggregate_median, aggregate_trimmed_avg and aggregate_krum
        ({"kind": "median"}, [0.8, 1.3, 0.6]),
        ({"kind": "trimmed_mean"}, [0.62, 1.0, 0.76]),
        ({"kind": "krum"}, [0.8, 0.6, 0.6]),
        ({"kind": "krum", "keep": 4}, [0.175, 0.2, 0.05]),
        # byzfl: GeometricMedian(nu=1e-6, T=1000), CenteredClipping(L=3, tau=1), Clipping, ARC and NNM
        ({"kind": "geometric_median"}, [0.739653, 0.680876, 0.579652]),
        ({"kind": "centered_clipping", "radius": 1}, [0.385968, 0.594393, 0.384169]),
        ({"kind": "trimmed_mean", "hostile": 0, "clip": 1.5}, [0.236968, 0.384867, 0.260289]),
        ({"kind": "trimmed_mean", "clip": "adaptive"}, [0.507434, 0.816997, 0.704315]),
        ({"kind": "median", "mix": True}, [0.057143, 0.414286, 0.171429]),
        ({"kind": "trimmed_mean", "clip": "adaptive", "mix": True}, [0.601214, 0.829303, 0.439516]),
    ],
)
def test_flowers_and_byzfls_values(strategy, expected):
    assert after(NINE, {"hostile": 2} | strategy) == pytest.approx(expected, abs=1e-5)


def test_centered_clipping_goes_on_from_its_last_centre_as_byzfl_does():
    both = np.add([0.385968, 0.594393, 0.384169], [0.514535, 0.797697, 0.492935])
    assert after(NINE, {"kind": "centered_clipping", "radius": 1}, rounds=2) == pytest.approx(both, abs=1e-5)


def test_trust_by_hand():
    # The cosines are 1, 0.6, −1 and none. At the server's length the first two are (2, 0) and (1.2, 1.6).
    deltas, own = np.array([[5.0, 0], [3e30, 4e30], [-1, 0], [0, 0]]), np.array([2.0, 0])
    assert by_trust(deltas, own) == pytest.approx([(2 + 0.6 * 1.2) / 1.6, 0.6 * 1.6 / 1.6])
    assert by_trust(deltas[2:], own).tolist() == [0, 0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 999), st.sampled_from(KINDS), st.sampled_from(STEPS), st.sampled_from([1e3, 1e30, 3e38]))
def test_a_minority_cannot_drag_the_weights_or_the_buffers_away(seed, kind, steps, size):
    rng = np.random.default_rng(seed)
    deltas, hostile = rng.uniform(1, 2, (9, 5)), rng.choice(9, 2, replace=False)
    deltas[hostile] = size * rng.choice([-1, 1], (rng.integers(1, 3), 5))  # alike or not
    weights = np.array(after(deltas, {"kind": kind, "hostile": 2, **steps}, buffers=2))
    assert np.linalg.norm(weights[:3] - 1.5) < 3
    assert ((weights[3:] >= 1) & (weights[3:] <= 2)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_honest_weights_do_not_carry_hostile_buffers_in(kind):
    assert after([[1, 2], [1, 3], [1, 4], [1, 5], [1, -1e9]], {"kind": kind}, buffers=1) == pytest.approx([1, 3])


def test_rubbish_counts_among_the_hostile_only_where_the_bound_needs_it():
    nan, trimmed = [np.nan], {"kind": "trimmed_mean", "hostile": 2}
    assert after([[0], [1], [3], [7], [100], nan], trimmed) == [3]
    assert after([[0], [1], [3], [100], nan], trimmed) == [2]
    assert after([[0], [1], [5], nan, nan], trimmed) == [1]
    assert after([[1], [5], nan, nan, nan], trimmed) == [3]


def test_a_round_left_too_small_by_drop_outs_changes_nothing():
    loop = loop_of([[1, 1]] * 5, {"kind": "median", "hostile": 2}, buffers=1, participation={"dropout": 0.2})
    full = [len(loop.run_round(round)) == 5 for round in range(1, 11)]
    assert 0 < sum(full) < 10
    assert loop.weights.tolist() == [sum(full)] * 2


def trained(keys):
    data, plan = prepared(flows()), settings({"rounds": 8, "partition": {"kind": "iid", "clients": 5}} | keys)
    training = train(data, PARTITIONERS.build(plan.partition).partition(data, 0), plan, 0)
    return {record[1:4]: record[4] for record in training.history}["validation", "all", "accuracy"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"strategy": {"kind": "trimmed_mean", "hostile": 3}}, r"2 × hostile \+ 1 = 7 clients, but has 5"),
        ({"strategy": {"kind": "krum", "hostile": 2}}, r"2 × hostile \+ 3 = 7 clients, but has 5"),
        ({"strategy": {"kind": "krum", "keep": 5}}, "clients − hostile = 4"),
        ({"strategy": {"kind": "median"}, "participation": {"fraction": 0.4}}, "3 clients, but has 2"),
        ({"strategy": {"kind": "fltrust", "hostile": 3, "mix": True}, "trusted_rows": 9}, "7 clients, but has 5"),
        ({"strategy": {"kind": "fltrust"}}, "Set trusted_rows"),
        ({"strategy": {"kind": "median", "clip": True}}, "a norm above 0, or adaptive"),
        ({"strategy": {"kind": "median", "clip": 0}}, "a norm above 0, or adaptive"),
        ({"strategy": {"kind": "median", "hostile": -1}}, "strategy.hostile is -1"),
        ({"strategy": {"kind": "krum"}, "participation": {"dropout": 0.8}}, "No round had the 2 × hostile"),
    ],
)
def test_impossible_settings_are_refused_with_the_bound(keys, message):
    with pytest.raises(InputError, match=message):
        trained(keys)


def test_fltrust_learns_though_most_clients_push_the_other_way(monkeypatch):
    def answer(site, request, honest=RoundSite.answer):
        reply = honest(site, request)
        return replace(reply, arrays={"delta": reply.arrays["delta"] * (-5 if request.values["client"] < 3 else 1)})

    monkeypatch.setattr(RoundSite, "answer", answer)
    keys = {"trusted_rows": 40, "train": {"lr": 0.005}}
    assert trained(keys | {"strategy": {"kind": "fltrust"}}) > 0.7
    assert trained(keys | {"strategy": {"kind": "median"}}) < 0.6


@pytest.mark.parametrize("hostile", [0.0, 1e-9, 1e30])
def test_the_geometric_median_is_scipys_wherever_hostile_updates_lie(hostile):
    honest = 0.1 + 0.07 * np.random.default_rng(0).normal(size=(6, 20))
    deltas = np.vstack([honest, np.full((4, 20), hostile)])
    near = np.minimum(deltas, 1e3)  # as far as SciPy's differences can see; only their direction counts
    expected = minimize(lambda z: np.linalg.norm(near - z, axis=1).sum(), honest.mean(0), tol=1e-9).x
    assert after(deltas, {"kind": "geometric_median", "hostile": 4}) == pytest.approx(expected, abs=1e-3)
