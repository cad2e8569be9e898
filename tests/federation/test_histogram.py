from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, log_loss

from fedbench import Study
from fedbench.core.varints import decode, encode
from fedbench.evaluation.attribution import shap_values
from fedbench.evaluation.tally import softmax
from fedbench.federation import sums
from fedbench.federation.methods.histogram import TreeSite
from fedbench.models.boosting import BoostedTrees
from fedbench.models.boosting.bins import GRID, Bins, grid_places
from fedbench.models.boosting.messages import UNIT
from fedbench.models.boosting.server import boost
from fedbench.models.boosting.site import BinnedRows, OneSite
from fedbench.models.trees import Trees
from fedbench.partition import PARTITIONERS
from fedbench.partition.base import follow
from fedbench.simulation.federate import simulate
from tests.tables import flows, prepared, shard

SMALL = {"trees": 5, "depth": 3}
TASKS = ["binary", "multiclass"]


def dealt(data, **partition):
    return PARTITIONERS.build({"kind": "dirichlet", "clients": 4, **partition}).partition(data, 0)


def trained(data, partition=None, seed=0, model=SMALL, clock=None, **participation):
    keys = {"model": {"kind": "boosted_trees", **model}, "clock": clock or {}, "participation": participation}
    plan = Study.load({"strategy": {"kind": "histogram"}, **keys}).variants["default"]
    return simulate(data, partition or dealt(data), plan, seed)


def central(data, **model):
    return BoostedTrees(**model).fit(shard(data.x[data.train], data.y[data.train], len(data.classes)), 0)


def assert_same(first, second):
    for one, other in zip(astuple(first), astuple(second), strict=True):
        np.testing.assert_array_equal(one, other)


def curve(training, part, metric):
    return [record[4] for record in training.history if record[1:4] == (part, "all", metric)]


@pytest.mark.parametrize("task", TASKS)
def test_the_trees_do_not_depend_on_the_partition(task):
    data = prepared(task=task)
    y, expected = data.y[data.train], central(data, **SMALL)
    one_class_each, twenty_with_one_row = y, np.minimum(np.arange(len(y)), 20)
    partitions = [
        *(PARTITIONERS.build({"kind": "iid", "clients": clients}).partition(data, 0) for clients in (1, 7)),
        dealt(data, alpha=0.1),
        *(follow(client, data, 0) for client in (one_class_each, twenty_with_one_row)),
    ]
    assert np.sum(expected.feature >= 0) > 20
    for partition in partitions:
        assert_same(trained(data, partition).models.shared, expected)


def test_the_messages_are_what_is_counted(monkeypatch):
    answer, up, down = TreeSite.answer, [], []

    def recording(site, request):
        reply = answer(site, request)
        (up if reply.arrays else down).append(reply.nbytes or request.nbytes)
        return reply

    monkeypatch.setattr(TreeSite, "answer", recording)
    training = trained(prepared(), clock={"sigma": 0, "median": 2, "mbit_per_second": 0.008})  # 1,000 bytes a second
    totals, trips = training.totals["all"], np.reshape(up, (-1, 4))
    assert totals["round_trips"] == len(trips) == 1 + 5 * 3
    assert totals["bytes_up"] == sum(up) == curve(training, "train", "bytes_up")[-1]
    assert totals["bytes_down"] == sum(down)
    assert training.totals["client:C2"]["bytes_up"] == trips[:, 1].sum()
    assert totals["time"] == pytest.approx(5 * 2 + (trips.max(1).sum() + sum(down) / 4) / 1000)


@pytest.mark.parametrize("task", TASKS)
def test_it_is_within_a_hundredth_of_lightgbm_at_equal_settings(task):
    import lightgbm

    data = prepared(flows({"normal": 6000, "dos": 3000, "scan": 1500}), task=task)
    objective = {"objective": task, "num_class": 1 if task == "binary" else 3, "num_threads": 1, "verbose": -1}
    shape = {"max_depth": 6, "num_leaves": 64, "max_bin": 64, "min_data_in_leaf": 1}
    steps = {"learning_rate": 0.3, "reg_lambda": 1, "max_delta_step": 2}
    booster = lightgbm.train(objective | shape | steps, lightgbm.Dataset(data.x[data.train], data.y[data.train]), 20)
    x, y = data.x[data.test], data.y[data.test]
    ours, theirs = softmax(trained(data, model={}).models.shared.logits(x)), booster.predict(x)
    theirs = np.column_stack([1 - theirs, theirs]) if task == "binary" else theirs
    assert log_loss(y, ours) == pytest.approx(log_loss(y, theirs), abs=0.01)
    ours, theirs = (f1_score(y, p.argmax(1), average="macro") for p in (ours, theirs))
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize(("max_step", "steps"), [(2, [-6 / 11, 6 / 11]), (0.5, [-0.5, 0.5])])
def test_a_stump_worked_by_hand(max_step, steps):
    # The prior is 1/4, so each row's hessian is 3/16, and its gradient 1/4 if normal and -3/4 if not.
    # The left leaf has G = 1 and H = 3/4, and the right one G = -1 and H = 3/4. With λ = 13/12, -G/(H + λ) = ∓6/11.
    x = np.float32([[7, -1]] * 4 + [[7, 1]] * 4)
    model = BoostedTrees(trees=1, depth=1, rate=0.5, reg_lambda=13 / 12, max_step=max_step)
    trees = model.fit(shard(x, np.array([0, 0, 0, 0, 0, 0, 1, 1]), 2), 0)
    assert trees.feature.tolist() == [-1, 1, -1, -1]
    assert trees.threshold[1] == pytest.approx(0, abs=0.02)
    assert trees.cover[1:].tolist() == [1.5, 0.75, 0.75]
    np.testing.assert_allclose(trees.logits(x[[0, 4]]), [[0, np.log(1 / 3) + step / 2] for step in steps], rtol=1e-6)


@pytest.mark.parametrize(("task", "scaling"), [("binary", "standard"), ("multiclass", "min_max")])
def test_thresholds_send_raw_rows_where_their_bins_went(task, scaling):
    data = prepared(task=task, scaling=scaling)
    client = BinnedRows(data.x, data.y, len(data.classes))
    rounds = boost(BoostedTrees(trees=5), len(data.classes), OneSite(client))
    logits = Trees.join([tree for trees in rounds for tree in trees]).logits(data.x)
    np.testing.assert_array_equal(logits[:, -len(client.logits) :], client.logits.T)


@pytest.mark.parametrize("task", TASKS)
def test_shap_values_add_up_to_the_logits(task):
    data = prepared(task=task)
    trees, x, last = central(data, **SMALL), data.x[data.test], len(data.classes) - 1
    roots = np.repeat(trees.start[:-1], np.diff(trees.start))
    expected = trees.value[:, last] @ (trees.cover / trees.cover[roots])
    values = shap_values(trees, x, np.full(len(x), last), x, 0)
    np.testing.assert_allclose(expected + values.sum(1), trees.logits(x)[:, last], atol=1e-5)


def test_the_curves_end_at_the_models_own_scores():
    data = prepared()
    training = trained(data)
    for part, rows in {"validation": data.validation, "test": data.test}.items():
        losses = curve(training, part, "log_loss")
        assert len(losses) == 5
        assert losses[-1] == pytest.approx(log_loss(data.y[rows], softmax(training.models.shared.logits(data.x[rows]))))


def test_participation_is_seeded_and_everyone_still_downloads():
    data = prepared()
    first, again, other = (trained(data, seed=seed, fraction=0.5, dropout=0.2) for seed in (0, 0, 1))
    assert_same(first.models.shared, again.models.shared)
    assert first.totals == again.totals != other.totals
    assert first.totals["all"]["bytes_up"] < trained(data).totals["all"]["bytes_up"]
    assert {first.totals[f"client:C{k}"]["bytes_down"] for k in range(1, 5)} == {first.totals["all"]["bytes_down"] / 4}


def test_a_round_that_nobody_answers_adds_nothing():
    training = trained(prepared(), model={"trees": 12, "depth": 2}, dropout=0.8)
    silent = np.diff(curve(training, "train", "bytes_up")) == 0
    assert 0 < silent.sum() < len(silent)
    np.testing.assert_array_equal(np.diff(curve(training, "test", "log_loss")) == 0, silent)


@pytest.mark.parametrize(("y", "classes"), [([1], 2), ([0, 0], 2), ([2], 3), ([0, 2, 2], 3)])
def test_absent_classes_and_constant_features_leave_finite_logits(y, classes):
    x = np.ones((len(y), 2), np.float32)
    logits = BoostedTrees(reg_lambda=0, min_hessian=0).fit(shard(x, np.array(y), classes), 0).logits(x)
    assert np.isfinite(logits).all()
    np.testing.assert_allclose(softmax(logits)[0], np.bincount(y, minlength=classes) / len(y), atol=0.01)


def test_sums_pass_32_bits():
    rows = 200_000
    site = BinnedRows(np.zeros((rows, 1), np.float32), np.arange(rows) % 2, 2)
    next(boost(BoostedTrees(), 2, OneSite(site)))
    cells, _, hessians = site.histograms(1)
    assert sums.add_up([sums.sparse(cells, [hessians])] * 2, 1).tolist() == [2 * rows * UNIT // 4]


def bins_of(values, most):
    return Bins.from_counts(np.bincount(grid_places(values), minlength=GRID)[None], most).of(values[:, None])[0]


def test_a_common_value_takes_one_bin_and_the_rest_share_the_others():
    values = np.float32([0] * 9000 + [*np.linspace(1, 100, 1000)])
    sizes = np.bincount(bins_of(values, 11))
    assert sizes[0] == 9000
    np.testing.assert_allclose(sizes[1:], [100] * 10, atol=20)


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1), st.integers(2, 256))
def test_bins_keep_the_order_and_part_all_places_that_fit(values, most):
    values = np.sort(np.float32(values))
    places, bins = grid_places(values), bins_of(values, most).astype(int)
    assert (np.diff(places) >= 0).all()
    assert set(np.diff(bins)) <= {0, 1}
    assert not np.diff(bins)[np.diff(places) == 0].any()
    assert bins[-1] + 1 == min(most, len(set(places)))


@given(st.lists(st.lists(st.integers(-(2**63), 2**63 - 1))))
def test_decoding_undoes_encoding(arrays):
    assert [array.tolist() for array in decode(encode(*(np.array(a, np.int64) for a in arrays)))] == arrays


def test_varints_worked_by_hand():
    assert encode(np.array([-1, 63, 64])) == bytes([2, 6, 1, 126, 128, 1])
