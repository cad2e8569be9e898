"""Variants in plain words."""

import pytest

from fedbench import Study
from fedbench.report.context import Report
from fedbench.report.descriptions import descriptions
from tests.report.invented import invent, variant


def test_settings_and_plug_ins_are_put_into_words(tmp_path):
    values = {("client:C1", "accuracy"): [0.5], ("client:C2", "accuracy"): [0.5]}
    plugged = {"kind": "my/own.py:Trimmed", "share": 0.1}
    variants = {
        "mine": variant("federated", values, strategy=plugged, compression={"kind": "topk", "share": 0.2}),
        "alone": variant("alone", values, facts={"real_sites": True}, decision={"false_alarm_budget": 0.01}),
        "slow": variant("central", [0.5], train={"lr": 0.001}),
        "fast": variant("central", [0.5], train={"lr": 0.1}),
    }
    assert descriptions(Report(invent(tmp_path, variants))) == {
        "mine": "A neural network, federated by the strategy own.py:Trimmed (share = 0.1) over 2 simulated clients "
        "with the same mix of classes (IID). With only the largest 20% of each update sent.",
        "alone": "A neural network, trained separately at each of 2 sites. Nothing is shared. "
        "With a false-alarm budget of 1%.",
        "slow": "A neural network, trained centrally on everyone's rows. Here train.lr = 0.001.",
        "fast": "A neural network, trained centrally on everyone's rows. Here train.lr = 0.1.",
    }


def test_an_attack_and_its_defence_are_put_into_words(tmp_path):
    attacked = variant(
        "federated",
        {("client:C1", "accuracy"): [0.5], ("client:C2", "accuracy"): [0.5]},
        facts={"reads": ["poison"]},
        poison={"kind": "hide", "clients": 1, "start": 1},
        strategy={"kind": "median", "clip": None, "mix": True},
    )
    assert descriptions(Report(invent(tmp_path, {"a": attacked})))["a"] == (
        "A neural network, federated by taking each weight's median over 2 simulated clients with the same mix of "
        "classes (IID). With each update mixed with its nearest neighbours and 1 hostile client labelling attacks "
        "as normal."
    )


@pytest.mark.parametrize("study", ["leaderboard", "calibration", "routing", "privacy", "benchmark", "robustness"])
def test_each_built_in_variant_has_words_of_its_own(tmp_path, study):
    variants = {}
    for name, settings in Study.load(study).variants.items():
        described, values = variant("central", [0.5], facts=settings.stored_facts())
        variants[name] = described | {"settings": settings.model_dump(mode="json")}, values
    sentences = descriptions(Report(invent(tmp_path, variants))).values()
    assert len(set(sentences)) == len(variants)
    assert not any(words in text for text in sentences for words in ("the strategy", "the model", "dealt by"))
