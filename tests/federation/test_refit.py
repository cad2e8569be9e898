from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from fedbench import Study
from fedbench.models.dense import Dense
from fedbench.models.head import HeadRows, fit_head, head_width, with_head
from fedbench.models.network import Network
from fedbench.partition import PARTITIONERS
from fedbench.simulation.train import train
from tests.tables import prepared, run

SMALL = {"rounds": 3, "model": {"hidden": [6, 4]}, "train": {"lr": 0.01}, "partition": {"clients": 4}}
HEAD = {"refit.kind": "head"}


def trained(data, overrides, start=None):
    settings = Study.load(SMALL, overrides).variants["default"]
    return train(data, PARTITIONERS.build(settings.partition).partition(data, 0), settings, 0, start=start)


def hidden_values(network, x):
    values = [x.astype(np.float64)]
    for kernel, bias in network.layers()[:-1]:
        values.append(np.maximum(values[-1] @ kernel + bias, 0))
    return np.hstack(values[1:] or values)


@pytest.mark.parametrize("hidden", [[6, 4], []])
def test_the_head_is_scikit_learns_for_one_client_and_for_ten(hidden):
    data = prepared(drop=["proto"])
    start = trained(data, {"model.hidden": hidden})
    keys = HEAD | {"model.hidden": hidden, "refit.steps": 1000, "refit.penalty": 0.5}
    one, ten = (trained(data, keys | {"partition.clients": n}, start).models.shared for n in (1, 10))
    np.testing.assert_allclose(one.weights, ten.weights, atol=1e-4)

    values = hidden_values(start.models.shared, data.x)
    rows = data.train.stop
    pca = PCA().fit(values[:rows])
    variances = pca.explained_variance_ * (rows - 1) / rows
    white = pca.transform(values) / np.sqrt(variances + 0.1 * variances.mean())
    expected = LogisticRegression(C=2, tol=1e-10, max_iter=10_000).fit(white[:rows], data.y[:rows])
    for network in (one, ten):
        np.testing.assert_allclose(softmax(network.logits(data.x), 1), expected.predict_proba(white), atol=1e-4)


@given(st.lists(st.integers(1, 5), max_size=4), st.integers(0, 1000))
def test_a_network_with_a_head_is_the_head_on_its_hidden_values(hidden, seed):
    rng, sizes = np.random.default_rng(seed), (3, *hidden, 2)
    size = Network(sizes, (0,) * len(hidden), (0,) * len(hidden)).size
    network, x = Dense(np.array(sizes), rng.normal(size=size).astype(np.float32)), rng.normal(size=(7, 3))
    head = rng.normal(size=(2, head_width(sizes) + 1)).astype(np.float32)
    expected = hidden_values(network, x) @ head[:, :-1].T + head[:, -1]
    np.testing.assert_allclose(with_head(network, head).logits(x), expected, atol=1e-9)
    np.testing.assert_allclose(HeadRows(network, x, np.zeros(7, int)).inputs @ head.T, expected, rtol=1e-4, atol=1e-4)


def test_a_network_of_dead_units_gets_the_classes_shares():
    data = prepared()
    start = trained(data, {})
    dead = replace(start.models.shared, weights=np.zeros_like(start.models.shared.weights))
    refitted = trained(data, HEAD, replace(start, models=replace(start.models, shared=dead))).models.shared
    shares = np.bincount(data.y[data.train]) / data.train.stop
    np.testing.assert_allclose(softmax(refitted.logits(data.x[:1]), 1)[0], shares, atol=1e-5)


@pytest.mark.parametrize("keys", [{}, {"strategy.kind": "fedasync", "participation.fraction": 0.5}])
def test_its_bytes_and_trips_are_counted_on_top_and_every_site_answers(keys):
    data = prepared()
    before, after = trained(data, keys), trained(data, keys | HEAD)
    added = {name: after.totals["all"][name] - value for name, value in before.totals["all"].items()}
    gradients, head = added["round_trips"] - 1, 3 * 11
    assert 10 < gradients <= 220
    assert added["bytes_up"] == 4 * 8 * (11 * 12 / 2 + gradients * (1 + head))
    assert added["bytes_down"] == 4 * (before.models.shared.weights.nbytes + 8 * gradients * head)
    assert added["time"] > 0
    assert after.history[: len(before.history)] == before.history
    assert (4, "train", "all", "bytes_up", after.totals["all"]["bytes_up"]) in after.history
    assert sum(after.totals[f"client:C{k}"]["bytes_up"] for k in range(1, 5)) == after.totals["all"]["bytes_up"]


def test_a_central_network_is_refitted_without_traffic():
    data = prepared()
    central = trained(data, HEAD | {"strategy.kind": "central"})
    assert central.models.shared.sizes.tolist()[1:] == [6, 10, 3]
    assert "bytes_up" not in central.totals["all"]


@pytest.mark.parametrize("fresh", [False, True])
def test_the_training_is_made_once_for_both_variants(workspace, monkeypatch, fresh):
    from fedbench.simulation import train as module

    calls, simulate = [], module.simulate
    monkeypatch.setattr(module, "simulate", lambda *arguments: calls.append(1) or simulate(*arguments))
    both = run(only=["refit_skewed", "fedavg_skewed"], fresh=fresh, out="both")
    assert len(calls) == 1
    other = run(overrides={"variants.refit_skewed.refit.penalty": 1}, only=["refit_skewed"])
    assert len(calls) == 1
    assert (other.cached, other.trainings) == (1, 2)
    assert both.table().at["refit_skewed", "macro_f1"] > both.table().at["fedavg_skewed", "macro_f1"]


def test_a_refit_fails_with_the_training_that_it_follows(workspace):
    results = run(overrides={"train.optimizer": "sgd", "train.lr": 1e30}, only=["refit_skewed"])
    assert [(each["variant"], "diverged" in each["reason"]) for each in results.failures] == [("refit_skewed", True)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": {"kind": "logistic"}}, "needs model.kind=mlp"),
        ({"personal.kind": "fedper"}, "needs one shared network"),
        ({"personal.kind": "finetune"}, "needs one shared network"),
        ({"privacy.epsilon": 1, "train.class_weight": "none"}, "sums have no noise"),
        ({"model.hidden": [1_000_000]}, "refit.kind=head, on 1,000,000 inputs"),
    ],
)
def test_what_cannot_be_refitted_is_refused(workspace, keys, message):
    with pytest.raises(ValueError, match=message):
        run({}, HEAD | keys)


@pytest.mark.parametrize("study", ["compare", "sites"])
def test_overrides_that_the_released_studies_took_are_still_taken(study):
    variants = Study.load(study, {"model.kind": "logistic"}).variants.values()
    assert [each.model["kind"] for each in variants if each.refit["kind"] == "head"] == ["mlp"]


def test_a_unit_that_is_almost_dead_gives_no_wild_logits():
    rng = np.random.default_rng(0)
    x, y = np.c_[rng.normal(size=300), np.zeros(300)], rng.integers(2, size=300)
    x[0, 1] = 0.01
    rows = HeadRows(Dense(np.array([2, 2]), np.zeros(6, np.float32)), x, y)
    head = fit_head(rows.moments(), rows.loss_and_gradient, (2, 3), 0.1, 100)
    assert np.abs(head @ [0, 1, 1]).max() < 1  # a new row in which it is alive


@pytest.mark.parametrize(("study", "exempt"), [("sites", "federated_trees"), ("compare", "trees_skewed rf lightgbm")])
def test_a_private_study_need_not_know_of_the_refit_or_the_tuned_trees(study, exempt):
    variants = {name: {"privacy": {"epsilon": None}} for name in ("majority", *exempt.split())}
    keys = {"extends": study, "train": {"class_weight": "none"}, "privacy": {"epsilon": 3}, "variants": variants}
    loaded = Study.load(keys).variants
    assert {name for name in loaded if loaded[name].privacy.active} >= loaded.keys() & {"federated", "fedavg_skewed"}
    assert not any(loaded[name].privacy.active for name in loaded if "refit" in name or "trees" in name)
