"""The trees' keys beyond the released ones: stopping, class weights, and the two that cut the upload."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_class_weight

import fedbench
from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.evaluation.tally import softmax
from fedbench.federation import sums
from fedbench.federation.messages import MalformedError, Reply
from fedbench.models.boosting import BoostedTrees
from fedbench.models.boosting.bins import GRID, Bins
from fedbench.models.boosting.messages import UNIT
from fedbench.models.boosting.rounding import coarsen, row_hashes
from fedbench.models.boosting.stopping import LOSS_UNIT, LossChanges, Stopping, summed_losses
from fedbench.models.boosting.thinning import thin
from fedbench.models.boosting.weights import class_weights
from fedbench.partition import PARTITIONERS
from fedbench.partition.base import follow
from fedbench.report.measures import by_seed
from tests.federation.test_histogram import TASKS, assert_same, central, curve, dealt, trained
from tests.tables import flows, prepared, shard

THRIFTY = {"depth": 4, "round_bins": 8, "gradient_bits": 3}
OVERFITS = {"trees": 40, "patience": 3, "rate": 1, "reg_lambda": 0.01}


def noisy(task="multiclass"):
    """A fifth of the labels are shuffled, so that the validation loss soon rises again."""
    table = flows()
    table.loc[::5, "attack"] = np.random.default_rng(0).permutation(table.loc[::5, "attack"])
    return table, prepared(table, task=task)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("class_weight", ["none", "sqrt", "balanced"])
def test_no_key_ties_the_trees_to_the_partition(task, class_weight):
    _, data = noisy(task)
    model, y = THRIFTY | OVERFITS | {"class_weight": class_weight}, data.y[data.train]
    one = trained(data, PARTITIONERS.build({"kind": "iid", "clients": 1}).partition(data, 0), model=model)
    assert 1 < len(curve(one, "validation", "log_loss")) < 40
    for partition in (dealt(data, alpha=0.1), follow(y, data, 0), follow(np.minimum(np.arange(len(y)), 9), data, 0)):
        assert_same(trained(data, partition, model=model).models.shared, one.models.shared)


@pytest.mark.parametrize("task", TASKS)
def test_it_keeps_the_round_with_the_lowest_validation_loss(task):
    _, data = noisy(task)
    training = trained(data, model=THRIFTY | OVERFITS)
    losses, kept = curve(training, "validation", "log_loss"), training.models.shared
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 3
    rows = data.validation
    assert log_loss(data.y[rows], softmax(kept.logits(data.x[rows]))) == pytest.approx(min(losses))
    assert_same(kept, central(data, **THRIFTY | OVERFITS | {"trees": best, "patience": None}))


def test_summed_losses_are_scikit_learns():
    rng = np.random.default_rng(0)
    logits, y = rng.normal(0, 3, (50, 3)), rng.integers(0, 3, 50)
    expected = [log_loss(y[y == c], softmax(logits[y == c]), normalize=False, labels=[0, 1, 2]) for c in range(3)]
    np.testing.assert_allclose(summed_losses(logits, y) / LOSS_UNIT, expected, rtol=1e-6)


def test_a_site_that_missed_a_round_adds_its_part_later():
    site, server, y = LossChanges(2), Stopping(np.array([5, 5]), "none"), np.array([1])
    for round, (logit, answers, best) in enumerate([(0, True, 1), (2, False, 1), (1, True, 2)], 1):
        site.add_round(np.array([[0.0, logit]]), y)
        changes = np.zeros(2 * round, np.int64)
        if answers:
            cells, values = site.take()
            changes[cells] = values
        server.add(changes.reshape(round, 2))
        assert server.best == best


@pytest.mark.parametrize(("class_weight", "best"), [("none", 1), ("balanced", 2)])
def test_stopping_weighs_the_classes_as_training_does(class_weight, best):
    stopping = Stopping(np.array([90, 10, 0]), class_weight)
    stopping.add(np.array([[50, 50, 50], [3, -1, 1000]]))  # the last class has no training rows, and so no say
    assert stopping.best == best


def test_class_weights_are_scikit_learns_and_their_root():
    y = np.repeat([0, 1, 2], [70, 25, 5])
    expected = compute_class_weight("balanced", classes=np.arange(3), y=y)
    np.testing.assert_allclose(class_weights(np.bincount(y), "balanced"), expected, rtol=1e-6)
    # 1/√9 and 1/√1, scaled so that the ten rows weigh 10.
    np.testing.assert_allclose(class_weights(np.array([9, 1, 0]), "sqrt"), [5 / 6, 5 / 2, 1], rtol=1e-6)


def test_weighing_a_class_is_repeating_its_rows():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [300, 100])
    x = np.float32(rng.integers(0, 6, (400, 3)) + y[:, None])
    repeated = np.r_[:400, 300:400, 300:400]
    keys = {"trees": 4, "depth": 2, "reg_lambda": 0}
    weighed = BoostedTrees(class_weight="balanced", **keys).fit(shard(x, y, 2), 0)
    plain = BoostedTrees(**keys).fit(shard(x[repeated], y[repeated], 2), 0)
    np.testing.assert_allclose(weighed.logits(x), plain.logits(x), atol=1e-3)


def test_coarse_gradients_are_a_neighbouring_step_and_right_on_average():
    rng = np.random.default_rng(0)
    hashes = row_hashes(np.float32(rng.normal(size=(20_000, 2))), np.zeros(20_000, np.int64))
    exact = np.tile(np.int32([-0.3 * UNIT, 0.21 * UNIT]), (2, 20_000, 1))
    coarse = coarsen(exact, hashes, 3, 1) / 8
    assert set(coarse[..., 0].flat) == {-0.375, -0.25}
    np.testing.assert_allclose(coarse.mean(1), [[-0.3, 0.21]] * 2, atol=0.002)


@given(st.integers(1, 60), st.integers(2, 16))
def test_thinning_keeps_its_limit_and_gives_every_edge_a_turn(values, most):
    counts = np.zeros((1, GRID), np.int64)
    counts[0, GRID // 2 + 1000 + 3 * np.arange(values)] = 10
    bins, used = Bins.from_counts(counts, 64), set()
    for round in range(1, 200):
        thinned = thin(bins, most, round)
        last_bins = thinned.last_bins[thinned.starts[0] : thinned.starts[1]]
        assert len(last_bins) == min(values, most)
        assert (np.diff(last_bins) > 0).all()
        used |= set(last_bins.tolist())
    assert used == set(range(values))


@pytest.mark.parametrize("task", TASKS)
def test_the_two_keys_cut_the_upload_and_keep_the_loss(task):
    data = prepared(flows({"normal": 3000, "dos": 1500, "scan": 700}), task=task)
    exact, thrifty = (trained(data, model={"trees": 15} | keys) for keys in ({"depth": 4}, THRIFTY))
    assert thrifty.totals["all"]["bytes_up"] < exact.totals["all"]["bytes_up"] / 4
    assert curve(thrifty, "test", "log_loss")[-1] < curve(exact, "test", "log_loss")[-1] + 0.02


def deflated(message):
    deflater = zlib.compressobj(wbits=sums.RAW_DEFLATE)
    return deflater.compress(message) + deflater.flush()


def test_a_packed_sum_is_the_sparse_one():
    cells, columns = np.array([0, 3]), [np.array([-5, 70_000]), np.array([1, 2])]
    assert sums.add_up([sums.packed(cells, columns)] * 2, 8).tolist() == [-10, 2, 0, 0, 0, 0, 140_000, 4]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"\xff" * 9, "cannot be unpacked"),
        (deflated(bytes(range(40)))[:-3], "cannot be unpacked"),
        (deflated(b"\0") + b"more", "cannot be unpacked"),
        (deflated(bytes(50_000)), "unpacks to more than"),
    ],
)
def test_a_broken_or_swollen_packed_reply_is_malformed(message, reason):
    with pytest.raises(MalformedError, match=reason):
        sums.add_up([Reply(values={"columns": 2}, arrays={"packed": np.frombuffer(message, np.uint8)})], 8)


@pytest.mark.parametrize("kind", ["central", "local"])
def test_patience_needs_the_histogram_method(kind):
    with pytest.raises(InputError, match=r"model\.patience"):
        Study.load({"model": {"kind": "boosted_trees", "patience": 3}, "strategy": {"kind": kind}})


def test_the_upload_a_round_counts_the_rounds_that_ran(workspace):
    study = {"model": {"kind": "boosted_trees", **OVERFITS}, "strategy": {"kind": "histogram"}, "seeds": [0, 1]}
    results = fedbench.run(study, data=noisy()[0], label="attack", track=False, jobs=1)
    values, rounds = by_seed(results), results.rounds.groupby("seed")["round"].max().to_numpy()
    assert (rounds < 40).all()
    np.testing.assert_allclose(
        values["default", "all", "bytes_up_per_round"] * rounds, values["default", "all", "bytes_up"]
    )


def test_trees_that_stopping_dropped_are_in_no_late_mean(workspace):
    study = {"model": {"kind": "boosted_trees", **OVERFITS}, "strategy": {"kind": "histogram"}, "seeds": [0]}
    table = fedbench.run(study, {"data.task": "binary"}, data=noisy()[0], label="attack", track=False, jobs=1).table()
    assert table.at["default", "brier_late_mean"] == table.at["default", "brier"]
