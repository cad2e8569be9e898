"""Studies with hostile clients: what they refuse, and what their results say."""

from pathlib import Path

import pytest

from fedbench import load_model
from fedbench.core.errors import InputError
from tests.tables import flows, predictions, run

TREES = {"strategy": {"kind": "histogram"}, "model": {"kind": "boosted_trees", "trees": 4, "depth": 3}}
AUTOENCODER = {
    "model": {"kind": "autoencoder"},
    "data": {"task": "binary", "train_on": "normal"},
    "decision": {"threshold": 0.5},
}
PLUG_INS = """
class Shift:
    def __init__(self, by: int = 3):
        self.by = by
    def poison_rows(self, x, y, rng):
        return x, y + self.by
class Short:
    def poison_rows(self, x, y, rng):
        return x[1:], y[1:]
class Scalar:
    def poison_update(self, delta, honest, rng):
        return 0
class Idle:
    def poison_row(self, x, y, rng):
        return x, y
class Counting(Scalar):
    def __init__(self, clients):
        pass
class Broken(Scalar):
    def begin(self, classes, normal, features, rng):
        classes[99]
class Narrow(Scalar):
    def target_rows(self, x, y):
        return x[:, :1]
class Mean:
    def aggregate(self, weights, updates):
        return weights + sum(update.delta for update in updates) / len(updates)
"""


def values(results, variant, metric):
    rows = results.metrics.query("variant == @variant and metric == @metric")
    return dict(zip(rows["scope"], rows["value"], strict=True))


@pytest.mark.parametrize(
    ("poison", "keys", "message"),
    [
        ({"kind": "hide", "clients": 5}, {}, "poison.clients is 5, but only 4 clients"),
        ({"kind": "hide", "clients": -1}, {}, "poison.clients is -1"),
        ({"kind": "hide", "classes": ["scans"]}, {}, "Did you mean 'scan'"),
        ({"kind": "hide", "classes": ["normal"]}, {}, "no attack class"),
        ({"kind": "backdoor", "features": ["rates"]}, {}, "Did you mean 'rate'"),
        ({"kind": "noise", "start": 4}, {}, "the last round is 3"),
        ({"kind": "alie", "clients": 3}, {}, "2 or more honest clients, but 3 of 4"),
        ({"kind": "ipm"}, {"participation": {"fraction": 0.25}}, "Raise participation.fraction"),
        ({"kind": "sign_flip"}, TREES, "Use an attack on rows"),
        ({"kind": "hide", "start": 2}, TREES, "Set poison.start=1"),
        ({"kind": "label_flip"}, AUTOENCODER, "would change nothing"),
        ({"kind": "own.py:Idle"}, {}, "needs a method `poison_rows` or `poison_update`"),
        ({"kind": "own.py:Counting"}, {}, "fedbench reads itself"),
        ({"kind": "own.py:Broken"}, {}, r"IndexError.*own.py, line"),
        ({"kind": "own.py:Narrow"}, {}, "target_rows must return finite rows"),
    ],
)
def test_what_is_refused_before_any_training(workspace, monkeypatch, poison, keys, message):
    Path("own.py").write_text(PLUG_INS)
    monkeypatch.setattr("fedbench.runs.workers.train", None)
    with pytest.raises(InputError, match=message):
        run({"poison": poison, **keys})


def test_hiding_needs_a_normal_class(workspace):
    with pytest.raises(InputError, match="Name it with --normal"):
        run({"poison": {"kind": "hide"}}, data=flows({"a": 100, "b": 100, "c": 100}))


def test_a_plug_in_that_returns_nonsense_fails_its_run_alone(workspace):
    Path("own.py").write_text(PLUG_INS)
    variants = {name: {"poison": {"kind": f"own.py:{name}"}} for name in ("Shift", "Short", "Scalar")}
    variants["fine"] = {"poison": {"kind": "own.py:Shift", "by": 0, "clients": 2}}
    results = run({"variants": variants})
    reasons = {failure["variant"]: failure["reason"] for failure in results.failures}
    assert reasons.keys() == {"Shift", "Short", "Scalar"}
    assert "class numbers from 0 to 2" in reasons["Shift"]
    assert "must return shapes" in reasons["Short"]
    assert "poison_update must return a vector" in reasons["Scalar"]
    assert [path.name for path in results.folder.glob("plugins/*/*")] == ["own.py"]


def test_results_say_who_was_hostile_and_what_they_got(workspace):
    hide, backdoor = {"kind": "hide", "classes": ["scan"]}, {"kind": "backdoor", "features": ["noise"], "share": 0.7}
    variants = {
        "clean": {},
        "none_hide": {"poison": hide | {"clients": 0}},
        "hide": {"poison": hide | {"clients": 3}},
        "flip": {"poison": {"kind": "label_flip", "clients": 3}},
        "none_backdoor": {"poison": backdoor | {"clients": 0}},
        "backdoor": {"poison": backdoor | {"clients": 2}},
        "central": {"poison": hide, "strategy": {"kind": "central"}},
    }
    results = run({"partition": {"alpha": 100}, **TREES, "variants": variants})
    hostile = values(results, "hide", "hostile")
    assert hostile == values(results, "flip", "hostile")
    assert (hostile.pop("all"), sorted(hostile.values())) == (3, [0, 1, 1, 1])
    assert set(values(results, "none_hide", "hostile").values()) == {0}
    assert not values(results, "clean", "hostile")
    assert not values(results, "central", "hostile")
    assert not values(results, "flip", "target_miss_rate")
    assert values(results, "none_hide", "membership_auc") == values(results, "clean", "membership_auc")

    missed = {name: values(results, name, "target_miss_rate").get("all") for name in variants}
    for name in ("none_hide", "hide"):
        scans = predictions(results, name).query("label == 'scan'")
        assert missed[name] == pytest.approx((scans["predicted"] == "normal").mean())
    assert predictions(results, "hide")["label"].equals(predictions(results, "clean")["label"])
    assert missed["hide"] > missed["none_hide"] + 0.3

    tested = predictions(results, "backdoor").query("label != 'normal'")
    triggered = flows().iloc[tested["row"]].assign(noise=1e3)  # to trees, the same as the trigger's 5 deviations
    called = load_model(results.folder / "runs/backdoor/0").predict(triggered)
    assert missed["backdoor"] == pytest.approx((called["predicted"] == "normal").mean())
    assert missed["backdoor"] > missed["none_backdoor"] + 0.3


def test_attacks_reach_every_kind_of_training(workspace):
    Path("own.py").write_text(PLUG_INS)
    trainings = {
        "refit": {"refit": {"kind": "head"}},
        **{kind: {"personal": {"kind": kind}} for kind in ("finetune", "fedper", "ditto")},
        "private": {"privacy": {"clip": 1}, "train": {"class_weight": "none"}},
        "partial": {"participation": {"fraction": 0.75, "dropout": 0.1}, "compression": {"kind": "topk"}},
        "fedbuff": {"strategy": {"kind": "fedbuff", "buffer": 3}},
        "own": {"strategy": {"kind": "own.py:Mean"}},
    }
    attacks = {"none": {"kind": "hide", "clients": 0}} | {k: {"kind": k, "clients": 2} for k in ("hide", "sign_flip")}
    variants = {f"{a}_{b}": keys | {"poison": attacks[b]} for a, keys in trainings.items() for b in attacks}
    results = run({"partition": {"kind": "iid"}, "train": {"lr": 0.01}, "variants": variants})
    loss = results.table()["log_loss"]
    for name in trainings:
        assert loss[f"{name}_hide"] > loss[f"{name}_none"], name
        assert loss[f"{name}_sign_flip"] != loss[f"{name}_none"], name
