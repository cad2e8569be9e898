"""Each attack's formula, and what reaches the server when clients make it."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedbench import Study
from fedbench.core.classes import Classes
from fedbench.federation.poison import ATTACKS
from fedbench.federation.strategies import FedAvg, FedBuff
from fedbench.models.storage import to_arrays
from fedbench.partition import PARTITIONERS
from fedbench.simulation.federate import federate, simulate
from fedbench.simulation.hostile import hostile_sites
from tests.tables import prepared

CLASSES, FEATURES = Classes(("normal", "dos", "scan", "xss"), 1), ("a", "b", "c", "d", "e")
TREES = {"strategy": {"kind": "histogram"}, "model": {"kind": "boosted_trees", "trees": 3, "depth": 3}}
KINDS = [kind for kind in ATTACKS.classes if kind != "none"]
HONEST = np.float32(
    [
        [0.3, -1.2, 0.05, 2.0],
        [0.1, 0.4, 0.07, -0.5],
        [-0.6, 0.9, 0.02, 1.25],
        [0.8, -0.3, 0.11, 0.0],
        [0.25, 0.6, -0.04, 3.5],
    ]
)


def attack(kind, seed=0, **keys):
    return ATTACKS.build({"kind": kind, **keys}).begun(CLASSES, FEATURES, seed)


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("kind", "keys", "expected"),
    [  # from ByzFL 0.0.11's ALittleIsEnough and InnerProductManipulation
        ("alie", {}, [0.9267199, 1.3412494, 0.1264541, 3.6511716]),
        ("alie", {"tau": -0.7}, [-0.183136, -0.508583, 0.0025881, 0.1294533]),
        ("ipm", {}, [-0.34, -0.16, -0.084, -2.5]),
        ("ipm", {"tau": 0.1}, [-0.017, -0.008, -0.0042, -0.125]),
    ],
)
def test_attacks_equal_byzfls(kind, keys, expected):
    sent = attack(kind, **keys).poison_update(np.ones(4, np.float32), HONEST, rng())
    np.testing.assert_allclose(sent, expected, atol=1e-6)


def test_updates_by_hand():
    own, honest = np.float32([1, -2]), np.float32([[1, 0], [3, 4], [5, 8]])  # means 3 and 4, deviations 2 and 4
    assert attack("alie").poison_update(own, honest, rng()).tolist() == [6, 10]
    assert attack("ipm").poison_update(own, honest, rng()).tolist() == [-6, -8]
    assert attack("sign_flip").poison_update(own, honest, rng()).tolist() == [-5, 10]
    noise = attack("noise", sigma=3).poison_update(np.full(40_000, 9, np.float32), honest, rng())
    assert (noise.mean(), noise.std()) == pytest.approx((0, 3), abs=0.05)


@pytest.mark.parametrize(
    ("kind", "keys", "labels", "targets"),
    [
        ("label_flip", {}, [3, 2, 1, 0], None),
        ("hide", {}, [0, 0, 0, 0], [[1], [2], [3]]),
        ("hide", {"classes": "scan"}, [0, 1, 0, 3], [[2]]),
    ],
)
def test_labels_by_hand(kind, keys, labels, targets):
    x, y = np.arange(4.0)[:, None], np.arange(4)
    np.testing.assert_equal(attack(kind, **keys).poison_rows(x.copy(), y.copy(), rng()), (x, labels))
    np.testing.assert_equal(attack(kind, **keys).target_rows(x, y), targets)


def test_a_backdoor_marks_a_share_of_the_attack_rows_and_calls_them_normal():
    backdoor, y = attack("backdoor", features=["b", "e"], value=7, share=0.25), np.arange(4000) % 4
    x, labels = backdoor.poison_rows(np.zeros((4000, 5), np.float32), y.copy(), rng())
    changed = labels != y
    np.testing.assert_equal(x, np.outer(changed, [0, 7, 0, 0, 7]))
    assert not labels[changed].any()
    assert changed.sum() == pytest.approx(750, abs=75)
    assert backdoor.target_rows(np.ones((4, 5)), y[:4]).tolist() == [[1, 7, 1, 1, 7]] * 3
    assert len(set(attack("backdoor").columns)) == 3
    assert attack("backdoor").columns == attack("backdoor").columns != attack("backdoor", seed=1).columns


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(0, 99))
def test_hostile_clients_train_are_nested_and_are_the_same_for_every_attack(rows, seed):
    before = set()
    for count in range(np.count_nonzero(rows) + 1):
        chosen = set(ATTACKS.build({"kind": KINDS[count % len(KINDS)], "clients": count}).hostile(rows, seed))
        assert len(chosen) == count
        assert chosen >= before
        assert all(rows[site] for site in chosen)
        before = chosen


@pytest.fixture(scope="module")
def data():
    return prepared()


def setting(data, **keys):
    plan = Study.load({"rounds": 3, "partition": {"clients": 6, "alpha": 5}, **keys}).variants["default"]
    return data, PARTITIONERS.build(plan.partition).partition(data, 0), plan, 0


def model(data, **keys):
    return to_arrays(simulate(*setting(data, **keys)).models.shared)


@pytest.fixture
def received(data, monkeypatch):
    """Trains, and gives the hostile clients and each aggregation's updates by client."""
    seen = []
    for cls in (FedAvg, FedBuff):

        def aggregate(self, weights, updates, original=cls.aggregate):
            seen.append({update.client: update.delta for update in updates})
            return original(self, weights, updates)

        monkeypatch.setattr(cls, "aggregate", aggregate)

    def train(**keys):
        seen.clear()
        _, partition, plan, seed = setting(data, **keys)
        simulate(data, partition, plan, seed)
        return hostile_sites(plan, data, partition, seed), list(seen)

    return train


def test_no_hostile_client_is_the_clean_run(data):
    clean = model(data)
    for kind in KINDS:
        np.testing.assert_equal(model(data, poison={"kind": kind, "clients": 0}), clean)


@pytest.mark.parametrize("participation", [{}, {"fraction": 0.8, "dropout": 0.2}])
def test_alie_is_made_from_the_honest_updates_that_the_server_gets(received, participation):
    hostile, rounds = received(poison={"kind": "alie", "clients": 2}, participation=participation, rounds=5)
    made = 0
    for updates in rounds:
        honest = np.array([delta for client, delta in updates.items() if client not in hostile], float)
        for client in set(hostile) & set(updates) if len(honest) > 1 else ():
            np.testing.assert_allclose(updates[client], honest.mean(0) + 1.5 * honest.std(0, ddof=1), atol=1e-6)
            made += 1
    assert made >= 4


def test_without_rounds_ipm_is_made_from_the_honest_updates_under_way(received):
    """With equal times, all six begin together and arrive in turn."""
    keys = {"strategy": {"kind": "fedbuff", "buffer": 6}, "clock": {"sigma": 0}}
    (hostile,), (first, *_) = received(poison={"kind": "ipm"}, **keys)
    sent = first.pop(hostile)
    np.testing.assert_allclose(sent, -2 * np.mean(list(first.values()), 0), atol=1e-6)


def test_seeing_the_honest_updates_costs_no_bytes_and_no_time(data):
    assert simulate(*setting(data, poison={"kind": "ipm"})).totals == simulate(*setting(data)).totals


@pytest.mark.parametrize("kind", KINDS)
def test_an_attack_changes_only_hostile_clients_and_only_from_its_start(received, kind):
    _, clean = received()
    hostile, attacked = received(poison={"kind": kind, "clients": 2, "start": 2})
    np.testing.assert_equal(attacked[0], clean[0])
    assert [k for k in range(6) if not np.array_equal(attacked[1][k], clean[1][k])] == hostile


def test_a_flipped_update_is_flipped_before_it_is_compressed(received):
    keys = {"compression": {"kind": "topk"}, "privacy": {"clip": 1}, "train": {"class_weight": "none"}}
    _, clean = received(**keys)
    (hostile,), attacked = received(poison={"kind": "sign_flip", "scale": 4}, **keys)
    np.testing.assert_equal(attacked[0][hostile], -4 * clean[0][hostile])


@pytest.mark.parametrize("keys", [{}, TREES])
def test_hiding_is_training_on_relabelled_rows(data, keys):
    _, partition, plan, seed = setting(data, poison={"kind": "hide", "clients": 2, "classes": ["dos"]}, **keys)
    hidden = np.isin(partition.client, hostile_sites(plan, data, partition, seed)) & (data.meta["label"] == "dos")
    relabelled = prepared()
    relabelled.y[np.flatnonzero(hidden[data.train])] = 0
    clean = simulate(relabelled, partition, setting(data, **keys)[2], seed)
    np.testing.assert_equal(*(to_arrays(each.models.shared) for each in (simulate(data, partition, plan, seed), clean)))


def test_in_a_later_stage_the_attack_is_already_on(data):
    _, partition, plan, seed = setting(data, poison={"kind": "hide", "start": 3})
    later = federate(plan.method(), data, partition, plan, seed)
    np.testing.assert_equal(to_arrays(later.models.shared), model(data, poison={"kind": "hide"}))


def test_a_modules_buffers_stay_true(data, workspace):
    Path("normed.py").write_text(
        "from torch import nn\n"
        "class Normed(nn.Sequential):\n"
        "    def __init__(self, features, classes):\n"
        "        super().__init__(nn.BatchNorm1d(features), nn.Linear(features, classes))\n"
    )
    keys = {"model": {"kind": "normed.py:Normed"}, "train": {"backend": "torch"}, "rounds": 1}
    training = simulate(*setting(data, poison={"kind": "noise", "clients": 6, "sigma": 100}, **keys))
    assert np.isfinite(training.models.shared.logits(data.x)).all()


def test_an_attack_reaches_scaffolds_control_through_compression_too(data):
    keys = {
        "strategy": {"kind": "scaffold"},
        "train": {"optimizer": "sgd", "lr": 0.05},
        "poison": {"kind": "sign_flip"},
    }
    plain, packed = model(data, **keys), model(data, **keys, compression={"kind": "topk", "share": 1})
    np.testing.assert_allclose(packed["weights"], plain["weights"], atol=1e-5)
