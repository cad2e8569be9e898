from pathlib import Path

import pytest

from fedbench import Study
from fedbench.core.errors import InputError


def test_defaults():
    study = Study.load({})
    settings = study.variants["default"]
    assert study.seeds == (0, 1, 2, 3, 4)
    assert settings.partition == {"kind": "dirichlet", "clients": 10, "alpha": 0.1}
    assert settings.model == {"kind": "mlp", "hidden": [64, 32], "dropout": [0.25, 0.2], "l2": [0.001, 0]}
    assert (settings.rounds, settings.train.mu, settings.data.protocol) == (100, 0, "strict")


def test_layers_apply_in_order():
    file = {"rounds": 1, "variants": {"base": None, "own": {"rounds": 3}, "changed": {"rounds": 3}}}
    study = Study.load(file, ["variants.changed.rounds=4", "rounds=2", "variants.added.train.lr=1e-2"])
    assert {name: s.rounds for name, s in study.variants.items()} == {
        "base": 2,
        "own": 3,
        "changed": 4,
        "added": 2,
    }
    assert study.variants["added"].train.lr == 0.01


def test_a_new_kind_keeps_only_the_keys_that_it_has():
    study = Study.load("compare", ["partition.clients=3", "partition.alpha=0.5"])
    assert study.variants["fedavg_iid"].partition == {"kind": "iid", "clients": 3}
    assert study.variants["fedavg_skewed"].partition["alpha"] == 0.5


def test_a_protocol_is_a_preset_that_keys_overrule():
    data = Study.load({}, ["data.log=true", "data.protocol=published"]).variants["default"].data
    assert (data.log, data.scaling) == (True, "min_max")


def test_extends_adds_to_another_study(workspace):
    Path("mine.yaml").write_text("extends: compare\nvariants:\n  rf: {model: {trees: 7}}\n  new: {rounds: 2}\n")
    study = Study.load("mine.yaml")
    assert study.name == "mine"
    assert list(study.variants) == [*Study.load("compare").variants, "new"]
    assert study.variants["rf"].model == Study.load("compare").variants["rf"].model | {"trees": 7}


def test_a_loaded_study_takes_further_changes():
    study = Study.load(Study.load("compare", ["rounds=7"], only=["dnn"]), {"seeds": 3})
    assert (list(study.variants), study.variants["dnn"].rounds, study.seeds) == (["dnn"], 7, (3,))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("round=3", "Unknown key 'round'. Did you mean 'rounds'"),
        ("lr=3", "Did you mean 'train.lr'"),
        ("train.epoch=3", "Did you mean 'train.epochs'"),
        ("partition.alpah=3", "Did you mean 'partition.alpha'"),
        ("partition.kind=dirichlett", "Did you mean 'dirichlet'"),
        ("partition=iid", "partition.kind=iid"),
        ("partition.alpha=0", "partition.alpha is 0, but it should be greater than 0"),
        ("partition.alpha=.nan", "partition.alpha is nan"),
        ("rounds=many", "rounds is 'many'"),
        ("seeds=[1,1]", "different numbers"),
        ("seeds=[1", "not valid YAML"),
        ("train.mu=0.1", "write variants.fedprox_skewed.train.mu=0.1"),
        ("partition.kind=quantity", "write variants.fedavg_iid.partition.kind=quantity"),
        ("variants.dnn.train.mu=0.1", "changes nothing"),
        ("variants.trees_skewed.compression.kind=topk", "changes nothing"),
        ("title=2020-13-45", "not valid YAML"),
        ("model.trees=5", "write variants.rf.model.trees=VALUE"),
        ("variants.rf.strategy.kind=fedavg", "no weights"),
        ("variants.a/b.rounds=1", "no slash"),
        ("variants.RF.rounds=1", "differ only in case"),
    ],
)
def test_mistakes_name_the_key_and_the_fix(override, message):
    with pytest.raises(InputError, match=message):
        Study.load("compare", [override])


@pytest.mark.parametrize(
    ("override", "only"),
    [("partition.alpha=1", "fedavg_iid"), ("train.lr=1", "rf"), ("participation.dropout=0.5", "local_skewed")],
)
def test_an_override_must_reach_a_selected_variant(override, only):
    with pytest.raises(InputError, match="changes no selected variant"):
        Study.load("compare", [override], only=[only])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rounds: 1\nseeds: [0\n", "bad.yaml, line 3"),
        ("- 1", "keys and values"),
        ("extends: bad.yaml", "itself"),
    ],
)
def test_a_broken_file_is_named(workspace, text, message):
    Path("bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        Study.load("bad.yaml")


@pytest.mark.parametrize("kind", ["logistic", "lightgbm", "boosted_trees", "random_forest"])
def test_a_networks_keys_do_not_leak_into_another_model(kind):
    file = {"model": {"hidden": [8], "dropout": [0.1], "l2": [0.5]}, "strategy": {"kind": "central"}}
    changed, plain = (Study.load(each, {"model.kind": kind}) for each in (file, file | {"model": {}}))
    assert changed.variants["default"].model == plain.variants["default"].model
