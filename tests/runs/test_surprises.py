"""Settings that would otherwise be inherited or ignored without a word."""

from pathlib import Path

import pytest

from fedbench import Study
from fedbench.study.files import BUILT_IN
from fedbench.study.surprises import surprises
from tests.tables import run

ADAM = {"strategy": {"kind": "fedadam", "lr": 0.03}}
MOMENTUM = {"strategy": {"kind": "fedavgm"}}
LOGISTIC = {"model": {"kind": "logistic"}, "strategy": {"kind": "central"}}


def test_an_inherited_key_keeps_its_value_and_is_named():
    study = Study.load(ADAM | {"variants": {"a": MOMENTUM, "b": MOMENTUM, "c": {}}})
    assert study.variants["a"].strategy["lr"] == 0.03
    (note,) = surprises(study)
    assert note.startswith("In a, b, strategy.kind=fedavgm takes strategy.lr=0.03, which was set for another kind.")
    assert "Its own default is 1.0" in note
    assert surprises(Study.load(study, {"variants.a.strategy.lr": 0.03}))[0].startswith("In b, ")


def test_so_is_one_from_an_override_or_an_extended_study(workspace):
    assert "strategy.lr=0.03" in surprises(Study.load(ADAM, ["strategy.kind=fedbuff"]))[0]
    Path("first.yaml").write_text("variants: {mine: {model: {kind: random_forest, trees: 7}, strategy: {kind: local}}}")
    study = Study.load({"extends": "first.yaml", "variants": {"mine": {"model": {"kind": "lightgbm"}}}})
    assert "model.kind=lightgbm takes model.trees=7" in surprises(study)[0]


@pytest.mark.parametrize(
    ("study", "overrides", "named"),
    [
        (LOGISTIC, ["train.lr=0.5"], "train.lr=0.5"),
        (LOGISTIC | {"train": {"epochs": 2, "class_weight": "none"}}, [], "train.epochs=2"),
        ({"variants": {"v": {"strategy": {"kind": "local"}, "train": {"mu": 1}}}}, [], "train.mu=1"),
        ({"variants": {"v": LOGISTIC | {"compression": {"kind": "int8"}}}}, [], "compression.kind=int8"),
    ],
)
def test_an_ignored_key_is_named(study, overrides, named):
    (note,) = surprises(Study.load(study, overrides))
    assert note.endswith(f" has no use for {named}.")


def test_what_users_expect_goes_unsaid():
    assert not surprises(Study.load("compare", ["partition.clients=3", "train.lr=0.1", "compression.kind=int8"]))
    noted = [path.stem for path in sorted(BUILT_IN.glob("*.yaml")) if surprises(Study.load(path.stem))]
    assert noted == ["calibration"]  # its central model is solved exactly


def test_notes_are_logged_and_stored_and_an_ignored_key_retrains_nothing(workspace, caplog):
    run(LOGISTIC)
    results = run(LOGISTIC, {"train.lr": 0.5})
    assert results.cached == 1
    assert [f"Note: {note}" for note in results.manifest["notes"]] == caplog.messages != []


def test_a_variant_that_a_held_out_site_cannot_run_is_named():
    (note,) = surprises(Study.load("sites", ["data.split=site"]))
    assert note.startswith("In alone, alone_trees, each site has its own model")
