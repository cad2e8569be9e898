"""Masked sums against Python's own integers, and masked trainings against unmasked ones."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.metrics import roc_auc_score

from fedbench import Study
from fedbench.core.errors import DivergedError
from fedbench.federation import sums
from fedbench.federation.link import SiteInfo
from fedbench.federation.masking import KEY_LIST, PUBLIC_KEY, SUM_NUMBER, Masking
from fedbench.federation.masks import MaskingError
from fedbench.federation.messages import Reply, Request
from fedbench.federation.secure_link import LostSiteError, SecureLink
from fedbench.models.storage import to_arrays
from fedbench.partition import Partition
from fedbench.simulation.clock import Clock
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.participation import Participation
from fedbench.simulation.train import train
from tests.tables import doc_files, prepared, run

MASKS = {"privacy.secure_sum": True}
TREES = {"model.kind": "boosted_trees", "model.trees": 4, "model.depth": 3, "strategy.kind": "histogram"}
AUTOENCODER = {"model.kind": "autoencoder", "data.task": "binary", "data.train_on": "normal", "decision.threshold": 0.5}


def secure(replies, rows=None, dropout=0.0):
    """A link to sites that always give these replies. Its `seen` are their requests, and its `sent` their messages."""
    seen, sent = [], []

    def site(reply):
        masked = Masking().around(lambda request: seen.append(request) or reply)
        return lambda request: sent.append(masked(request)) or sent[-1]

    infos = [SiteInfo(f"site{k}", n) for k, n in enumerate(rows or [1] * len(replies))]
    link = SecureLink(SimulatedLink(infos, [*map(site, replies)], Clock(), Participation(dropout=dropout), 0))
    sent.clear()
    link.seen, link.sent = seen, sent
    return link


def total(vectors):
    return secure([sums.dense(np.asarray(each)) for each in vectors]).total(Request("sum", 1, len(vectors[0])))


@pytest.mark.parametrize("sites", [3, 7, 20])
def test_masked_sums_equal_plain_ones_up_to_the_largest_allowed(sites):
    most = (2**63 - 1) // sites
    vectors = np.random.default_rng(0).integers(-most, most, (sites, 50))
    vectors[:, :2] = most, -most
    assert total(vectors).tolist() == [sum(column) for column in vectors.T.tolist()]
    for beyond in (most + 1, -most - 1, -(2**63), np.uint64(2**64 - 1)):
        with pytest.raises(MaskingError, match="could overflow"):
            total([[beyond], *[[0]] * (sites - 1)])


def test_floats_are_added_in_fixed_point():
    vectors = np.random.default_rng(0).normal(0, 1000, (4, 50))
    vectors[:, 0] = np.nextafter(2.0**37, 0)  # the largest that four sites may send
    expected = [sum(round(value * 2**24) for value in column) / 2**24 for column in vectors.T.tolist()]
    assert total(vectors).tolist() == expected


@pytest.mark.parametrize("value", [2.0**37, -(2.0**37), 1e300, np.inf, np.nan])
def test_floats_beyond_fixed_point_are_divergence(value):
    with pytest.raises(DivergedError, match=r"diverged in round 1.*train\.lr"):
        total([[value], [0.0], [0.0], [0.0]])


def test_sparse_replies_travel_dense_and_those_bytes_are_counted():
    cells, column = np.array([1, 4]), np.array([5, -7])
    link = secure([sums.sparse(cells, [column]), sums.packed(cells, [column]), sums.dense(np.arange(6))])
    assert link.total(Request("sum", 1, 6, columns=1)).tolist() == [0, 11, 2, 3, -10, 5]
    assert link.inner.meter.bytes_up == [8 * (6 + 1)] * 3


def test_one_sites_message_is_uniform_and_no_mask_is_used_twice():
    words = []
    for _ in range(2):
        link = secure([sums.dense(np.zeros(20_000, np.int64))] * 3)
        for _ in range(2):
            link.total(Request("sum", 1, 20_000))
        words += [reply.arrays["dense"] for reply in link.sent]
    # The keys are never the same, so the bound is one that chance alone will not break.
    for message in (*words[:3], words[0] + words[1], words[0] - words[3]):
        for byte in message.view(np.uint8).reshape(-1, 8).T:
            assert chisquare(np.bincount(byte, minlength=256)).pvalue > 1e-9
    assert len(np.unique(words)) == np.size(words)


def test_a_site_that_only_scores_joins_only_uncounted_sums():
    link = secure([sums.dense(np.array([10**k])) for k in range(4)], rows=[5, 0, 5, 5])
    request = Request("sum", 1, 1, values={"client": 9, "sites": 9, "turn": 2})
    assert [link.total(request).tolist(), link.total(replace(request, counted=False)).tolist()] == [[1101], [1111]]
    told = [(0, 3), (1, 3), (2, 3), (0, 4), (-1, 4), (1, 4), (2, 4)]
    assert link.seen == [
        replace(request, counted=sites == 3, values={"client": client, "sites": sites, "turn": 2})
        for client, sites in told
    ]


def test_a_lost_site_fails_the_sum():
    replies, request = [sums.dense(np.ones(2, np.int64))] * 8, Request("sum", 1, 2)
    with pytest.raises(LostSiteError, match=r"a site was lost.*Nothing was unmasked.*afresh"):
        secure(replies, dropout=0.5).total(request)
    link = secure(replies)
    link.inner.answers[2] = lambda request: Reply()
    with pytest.raises(LostSiteError, match="site2 was set aside"):
        link.total(request)


def test_integers_and_floats_do_not_mix():
    with pytest.raises(LostSiteError, match="sent something else"):
        total([[1], [1], [1.0]])


def test_a_sum_needs_a_size():
    with pytest.raises(MaskingError, match="fixed grid"):
        secure([Reply()] * 3).total(Request("sum"))


def key_list(maskings, trains=None):
    keys = np.stack([each.exchange(Request(PUBLIC_KEY)).arrays["key"] for each in maskings])
    return Request(KEY_LIST, arrays={"keys": keys, "trains": np.array(trains or [1] * len(keys), bool)})


def test_a_site_refuses_a_bad_list_of_keys():
    own, *others = (Masking() for _ in range(4))
    good, no_secret = key_list([own, *others], [1, 1, 0, 1]), key_list([own, *others])
    no_secret.arrays["keys"][1] = 0
    faults = {
        "fewer than 3": key_list([own, *others], [1, 1, 0, 0]),
        "without its own": key_list(others),
        "repeated keys": key_list([own, others[0], others[0]]),
        "no secret": no_secret,
        "cannot read": Request(KEY_LIST),
    }
    for fault, request in faults.items():
        with pytest.raises(MaskingError, match=fault):
            own.exchange(request)
    assert own.training_sites == 0
    own.exchange(good)
    assert own.training_sites == 3
    with pytest.raises(MaskingError, match="second list"):
        own.exchange(good)


def test_a_site_refuses_a_number_that_does_not_rise():
    own = Masking()
    answer = own.around(lambda request: sums.dense(np.zeros(1, np.int64)))
    with pytest.raises(MaskingError, match="before the keys"):
        answer(Request("sum", size=2, values={SUM_NUMBER: 1}))
    answer(key_list([own, Masking(), Masking()]))
    answer(Request("sum", size=2, values={SUM_NUMBER: 5}))
    for number in (5, 4, 5.5, 2**64 + 5):
        with pytest.raises(MaskingError, match="does not rise"):
            answer(Request("other", size=2, counted=False, values={SUM_NUMBER: number}))


@pytest.mark.parametrize(("name", "counted"), [("delta", True), ("dense", False), ("sparse", False)])
def test_a_site_sends_no_unmasked_arrays(name, counted):
    link = secure([Reply(arrays={name: np.ones(2)})] * 3)
    link.send(0, Request("train", 1, counted=counted))
    with pytest.raises(MaskingError, match="only in masked sums"):
        link.receive()


def with_and_without(keys, data=None):
    """Four sites of unequal sizes train, and one only scores."""
    data, rng = data or prepared(), np.random.default_rng(0)
    client = rng.choice([0, 2, 3, 4], len(data.y), p=[0.1, 0.2, 0.3, 0.4])
    client[data.validation.start :: 5] = 1
    plans = [Study.load({"rounds": 3}, keys | masks).variants["default"] for masks in (MASKS, {})]
    return [train(data, Partition(client, tuple("abcde")), plan, 0) for plan in plans]


def curves(training):
    traffic = ("time", "bytes_up", "bytes_down", "round_trips")
    return {record[:4]: record[4] for record in training.history if record[3] not in traffic}


@pytest.mark.parametrize("keys", [{}, {"model.patience": 1, "model.round_bins": 8, "model.gradient_bits": 3}])
def test_trees_are_the_same_with_and_without_masks(keys):
    masked, plain = with_and_without(TREES | keys)
    np.testing.assert_equal(to_arrays(masked.models.shared), to_arrays(plain.models.shared))
    assert curves(masked) == pytest.approx(curves(plain), abs=1e-6)
    assert masked.totals["all"]["round_trips"] == plain.totals["all"]["round_trips"] + 1
    assert plain.totals["client:a"]["bytes_up"] < masked.totals["client:a"]["bytes_up"] < 8 * 65_536


@pytest.mark.parametrize(
    "keys",
    [
        {"train.mu": 0.1},
        {"strategy.kind": "fedavgm", "poison.kind": "sign_flip", "poison.start": 2},
        {"strategy.kind": "fedadam", "privacy.clip": 1, "train.class_weight": "none"},
        {"personal.kind": "fedper", "poison.kind": "label_flip"},
        {"personal.kind": "ditto"},
        {"personal.kind": "finetune"},
        {"refit.kind": "head", "refit.steps": 5},
    ],
    ids=str,
)
def test_networks_agree_with_unmasked_ones_within_rounding(keys):
    masked, plain = with_and_without(keys | {"train.optimizer": "sgd", "train.lr": 0.05})
    for own, other in zip(*(each.models.deployed(tuple("abcde")) for each in (masked, plain)), strict=True):
        np.testing.assert_allclose(own.weights, other.weights, atol=1e-5)
    assert curves(masked) == pytest.approx(curves(plain), abs=1e-4, nan_ok=True)
    assert masked.totals["client:a"].get("steps") == plain.totals["client:a"].get("steps")


def test_a_round_costs_eight_bytes_a_weight():
    masked, _ = with_and_without({})
    assert masked.totals["client:a"]["bytes_up"] == 3 * 8 * (len(masked.models.shared.weights) + 2)


def test_an_autoencoders_auc_on_the_grid_is_near_the_exact_one():
    data = prepared(task="binary", train_on="normal")
    masked, _ = with_and_without(AUTOENCODER, data)
    exact = roc_auc_score(data.y[data.test], masked.models.shared.logits(data.x[data.test])[:, 1])
    assert curves(masked)[3, "test", "all", "auc"] == pytest.approx(exact, abs=0.003)


def test_a_masked_training_that_diverges_says_so():
    with pytest.raises(DivergedError, match="diverged in round"):
        with_and_without({"train.optimizer": "sgd", "train.lr": 1e20})


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"strategy.kind": "fedbuff"}, "asynchronous.*use strategy.kind=fedavg"),
        ({"strategy.kind": "krum"}, "own update: use strategy.kind=fedavg"),
        ({"strategy.kind": "scaffold"}, "own update: use strategy.kind=fedavg"),
        ({"strategy.kind": "fedmine.py:Checked"}, "own update: use strategy.kind=fedavg"),
        ({"client.kind": "fedmine.py:Mine"}, "without `send`"),
        ({"compression.kind": "int8"}, "compression.kind=none"),
        ({"label_check": True}, "label_check=false"),
        ({"poison.kind": "alie"}, "such as sign_flip"),
        ({"participation.fraction": 0.5}, "participation.fraction=1"),
        (TREES | {"participation.dropout": 0.1}, "participation.dropout=0"),
    ],
)
def test_what_needs_single_updates_is_refused_with_its_fix(keys, fix, workspace):
    (workspace / "fedmine.py").write_text(doc_files("own-method.md")["fedmine.py"])
    with pytest.raises(ValueError, match=rf"secure_sum shows only.*{fix}"):
        Study.load({}, keys | MASKS)


@pytest.mark.parametrize(("clients", "fault"), [(2, "3 or more"), (101, "at most 100")])
def test_too_few_or_too_many_sites_are_refused_before_any_training(clients, fault, workspace):
    with pytest.raises(ValueError, match=fault):
        run(overrides=MASKS | {"partition.clients": clients}, only=["fedavg_iid"])


def test_only_federated_variants_are_masked():
    for name in ("compare", "sites"):
        for settings in Study.load(name, MASKS).variants.values():
            assert settings.masked == settings.facts.federated
    unread = {"participation": {"dropout": 0.1}, "compression": {"kind": "int8"}, "privacy": {"secure_sum": True}}
    Study.load(unread | {"strategy": {"kind": "local"}})
    masked, plain = with_and_without(AUTOENCODER | {"strategy.kind": "central"}, prepared(task="binary"))
    assert masked.history == plain.history


def test_the_key_can_be_swept_and_is_in_the_trees_cache_key():
    study = Study.load("compare", {"sweep": {"privacy.secure_sum": [False, True]}}, only=["dnn", "trees_skewed"])
    _, plain, masked = study.variants.values()
    assert len(study.sweep.keys() & study.variants.keys()) == 2
    assert plain.used() != masked.used()
