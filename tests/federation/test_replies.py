"""The server's checks: a bad reply is set aside and counted, and the round goes on."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedbench import Study
from fedbench.core import varints
from fedbench.core.errors import DivergedError, InputError
from fedbench.federation import sums
from fedbench.federation.messages import MalformedError, Reply, Request
from fedbench.federation.set_aside import SetAside
from fedbench.federation.site import Site
from fedbench.models.learner import Trained
from fedbench.partition import PARTITIONERS
from fedbench.simulation.train import train
from tests.federation.stubs import StubLearner, round_loop
from tests.tables import prepared, run

SIZE = 400
SGD = {"optimizer": "sgd", "lr": 0.05}


class AddsOne(StubLearner):
    def train(self, weights, shard, key, correction=None):
        return Trained(weights + 1, 0.5, 1)


def loop_with(spoil, keys=None, sites=3, bad=(1,)):
    loop = round_loop(AddsOne(SIZE), Study.load(keys or {}).variants["default"], [1] * sites)
    for k in bad:
        loop.link.answers[k] = lambda request, site=loop.sites[k]: spoil(site.answer(request))
    return loop


def values(**changes):
    return lambda reply: replace(reply, values={**reply.values, **changes})


def arrays(**changes):
    return lambda reply: replace(reply, arrays={**reply.arrays, **changes})


def message(change, name="message"):
    return lambda reply: arrays(**{name: np.frombuffer(change(reply.arrays[name].tobytes()), np.uint8)})(reply)


NAN = message(lambda old: np.float32("nan").tobytes() + old[4:])
FEW = {"compression": {"kind": "topk", "share": 0.01}}  # four values, then four indices of two bytes
TURNS = {
    "empty": (lambda reply: Reply(), {}),
    "no arrays": (lambda reply: Reply(values=reply.values), {}),
    "an extra value": (values(rows=10**6), {}),
    "no steps taken": (values(steps=0), {}),
    "steps as text": (values(steps="1"), {}),
    "endless steps": (values(steps=10**400), {}),
    "a loss as a list": (values(loss=[1]), {}),
    "a loss that is no number": (values(loss=float("nan")), {}),
    "a loss beyond floats": (values(loss=10**400), {}),
    "an extra array": (arrays(more=np.zeros(1)), {}),
    "an array of the client's own": (arrays(**{"own/more": np.zeros(1)}), {}),
    "a buffer too many": (arrays(buffers=np.zeros(1, np.float32)), {}),
    "a message of floats": (arrays(message=np.ones(SIZE, np.float32)), {}),
    "a message as a list": (arrays(message=[1, 2]), {}),
    "a message as a table": (arrays(message=np.zeros((SIZE, 4), np.uint8)), {}),
    "cut short": (message(lambda old: old[:-1]), {}),
    "a weight too many": (message(lambda old: old + old[:4]), {}),
    "oversized": (message(lambda old: old * 1000), {}),
    "not a number": (NAN, {}),
    "an index out of range": (message(lambda old: old[:-2] + b"\xff\xff"), FEW),
    "an index twice": (message(lambda old: old[:-2] + old[-4:-2]), FEW),
    "no indices": (message(lambda old: old[:16]), FEW),
    "a full bitmap": (message(lambda old: old[:-50] + b"\xff" * 50), {"compression": {"kind": "topk"}}),
    "an infinite step": (
        message(lambda old: old[:4] + np.float32("inf").tobytes() + old[8:]),
        {"compression": {"kind": "int8"}},
    ),
    "SCAFFOLD's second message": (
        message(lambda old: old[:5], "own/message"),
        {"strategy": {"kind": "scaffold"}, "train": SGD, "compression": {"kind": "int8"}},
    ),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", TURNS)
def test_a_bad_turn_is_set_aside_and_the_round_goes_on(case):
    loop = loop_with(*TURNS[case])
    assert [sorted(u.client for u in loop.run_round(round)) for round in (1, 2)] == [[0, 2], [0, 2]]
    assert set(loop.weights.tolist()) - {0} == {2}  # top-k leaves some out
    counts = {scope: own["replies_set_aside"] for scope, own in loop.link.meter.totals().items()}
    assert counts == {"all": 2, "client:0": 0, "client:1": 2, "client:2": 0}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.sampled_from(["none", "topk", "int8"]), st.integers(0, 4 * SIZE), st.binary(max_size=9), st.integers(0, 9))
def test_no_damage_to_a_message_ends_the_round(kind, place, inserted, removed):
    spoil = message(lambda old: old[: place % len(old)] + inserted + old[place % len(old) + removed :])
    loop = loop_with(spoil, {"compression": {"kind": kind}})
    assert len(loop.run_round(1)) + sum(loop.link.set_aside.counts) == 3
    assert np.isfinite(loop.weights).all()


@pytest.mark.parametrize("keys", [{"participation": {"fraction": 0.2}}, {"strategy": {"kind": "fedasync"}}])
def test_a_round_with_only_bad_sites_goes_on_while_others_are_good(keys):
    loop = loop_with(NAN, keys, sites=5, bad=(0, 1))
    assert sum(len(loop.run_round(round)) for round in range(1, 21)) > 0
    assert min(loop.link.set_aside.counts[:2]) > 0


@pytest.mark.parametrize(("sites", "fraction", "last"), [(1, 1, 1), (4, 1, 1), (100, 0.1, 1), (100, 0.05, 2)])
def test_when_every_site_diverges_the_training_fails(sites, fraction, last):
    loop = loop_with(NAN, {"participation": {"fraction": fraction}}, sites, bad=range(sites))
    with pytest.raises(DivergedError, match=f"diverged in round {last}"):
        [loop.run_round(round) for round in range(1, 9)]


def test_when_every_reply_is_malformed_the_failure_says_how():
    with pytest.raises(
        InputError, match=r"Every reply in round 1 was set aside\. That of 0 has no count for its steps"
    ):
        loop_with(values(steps=-1), bad=range(3)).run_round(1)


COMPRESSORS = """
import numpy as np
from fedbench import Compressor

class Half(Compressor):
    def encode(self, delta):
        return delta.astype(np.float16).tobytes()
    def decode(self, message, size):
        return np.frombuffer(message, np.float16)

class Once(Half):
    calls = 0
    def decode(self, message, size):
        self.calls += 1
        return super().decode(message, size)[self.calls == 2 :]
"""


def test_a_compressors_bug_fails_the_run_and_a_sites_bad_message_does_not(workspace):
    Path("own.py").write_text(COMPRESSORS)
    with pytest.raises(InputError, match=r"Once.decode must return a vector of 400 weights"):
        loop_with(None, {"compression": {"kind": "own.py:Once"}}, bad=()).run_round(1)
    assert len(loop_with(message(lambda old: old[2:]), {"compression": {"kind": "own.py:Half"}}).run_round(1)) == 2


def table(*numbers, columns=2):
    encoded = varints.encode(*(np.array(each, np.int64) for each in numbers))
    return Reply(values={"columns": columns}, arrays={"sparse": np.frombuffer(encoded, np.uint8)})


GOOD = table([1, 1], [1, 2], [3, 4])
SUMS = {
    "empty": Reply(),
    "short": sums.dense(np.ones(5)),
    "one value for all": sums.dense(np.ones(1)),
    "text": sums.dense(np.array(["1"] * 6)),
    "complex": sums.dense(np.ones(6, complex)),
    "not a number": sums.dense(np.array([1, 1, np.nan, 1, 1, 1])),
    "too large to add": sums.dense(np.full(6, 1e308)),
    "an extra array": arrays(more=np.ones(1))(sums.dense(np.ones(6))),
    "a cell beyond the table": table([1, 2], [1, 2], [3, 4]),
    "a cell before it": table([-1, 1], [1, 2], [3, 4]),
    "a cell twice": table([1, 0], [1, 2], [3, 4]),
    "cells that wrap around": table([1, 2**63 - 1, 2**63 - 1], [1, 2, 3], [3, 4, 5]),
    "a short column": table([1, 1], [1, 2], [3]),
    "a long head": table([1] * 8, [], [], []),
    "no columns": table([1], columns=0),
    "columns as text": values(columns="2")(GOOD),
    "cut short": message(lambda old: old[:-1], "sparse")(GOOD),
    "with more after it": message(lambda old: old + b"\x01", "sparse")(GOOD),
    "oversized": message(lambda old: old * 1000, "sparse")(GOOD),
}


def total_with(reply, **request):
    set_aside = SetAside("abc", 3)
    total, bad = sums.add_checked(Request("sum", **request), enumerate([GOOD, reply, GOOD]), set_aside)
    assert set_aside.counts == [0, len(bad), 0]
    return total.tolist(), bad


@pytest.mark.parametrize("case", SUMS)
def test_a_bad_reply_leaves_no_trace_in_a_sum(case):
    assert total_with(SUMS[case], size=6) == ([0, 0, 2, 6, 4, 8], {1})


def test_a_sum_can_insist_on_its_columns():
    assert total_with(sums.dense(np.ones(6)), size=6) == ([1, 1, 3, 7, 5, 9], set())
    assert total_with(sums.dense(np.ones(6)), size=6, columns=2) == ([0, 0, 2, 6, 4, 8], {1})
    for reply in (table([1], [1], columns=1), table(np.array([np.nan]).view(np.int64), [1], [1])):
        assert total_with(reply, columns=2) == ([[1, 2, 6], [2, 4, 8]], {1})


@given(st.binary(max_size=12), st.integers(0, 10), st.integers(1, 3), st.sampled_from([6, None]))
def test_any_bytes_are_added_or_set_aside(junk, place, columns, size):
    reply = values(columns=columns)(message(lambda old: old[:place] + junk, "sparse")(GOOD))
    total, bad = total_with(reply, size=size, columns=2)
    assert not bad or total == total_with(Reply(), size=size, columns=2)[0]


def test_bytes_that_are_no_message_are_refused():
    good, vast = Reply(arrays={"a": np.zeros(2)}).encode(), BytesIO()
    np.lib.format.write_array_header_1_0(vast, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    for encoded in (b"", good[:-1], good + b"0", good.replace(b"values", b"valves"), vast.getvalue()):
        with pytest.raises(MalformedError, match="cannot be decoded"):
            Reply.decode(encoded)


def spoil_first_site(monkeypatch, applies):
    """The first site to answer sends an empty reply whenever `applies` says so of the request."""
    first, answer = [], Site.answer

    def spoilt(site, request):
        first[:] = first or [site]
        reply = answer(site, request)
        return Reply() if site is first[0] and applies(request) else reply

    monkeypatch.setattr(Site, "answer", spoilt)


def test_results_count_the_replies_in_all_and_by_client(workspace, monkeypatch):
    spoil_first_site(monkeypatch, lambda request: request.task in ("train", "score"))
    results = run({"partition": {"kind": "iid"}})
    counts = results.metrics.query("metric == 'replies_set_aside'").set_index("scope")["value"]
    assert counts.to_dict() == {"all": 6, "client:C1": 6, "client:C2": 0, "client:C3": 0, "client:C4": 0}


def test_a_site_whose_histogram_fails_stays_out_of_that_round_of_trees(monkeypatch):
    asked = []
    spoil_first_site(monkeypatch, lambda request: request.task == "histograms" and not asked.append(request.round))
    keys = {"model": {"kind": "boosted_trees", "trees": 3}, "strategy": {"kind": "histogram"}}
    data, plan = prepared(), Study.load({"partition": {"kind": "iid", "clients": 4}} | keys).variants["default"]
    training = train(data, PARTITIONERS.build(plan.partition).partition(data, 0), plan, 0)
    assert asked == [1, 2, 3]
    assert training.totals["all"]["replies_set_aside"] == 3
    assert np.mean(training.models.shared.logits(data.x[data.test]).argmax(1) == data.y[data.test]) > 0.7
