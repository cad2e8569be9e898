"""The answer, for results whose values are chosen here."""

import subprocess
import sys
from pathlib import Path

import pytest

from fedbench import Results
from fedbench.report.answer import answer
from tests.report.invented import SAMPLE, invent, variant

FORMATS = Path(__file__).parents[1] / "formats"
SKEWED = {"kind": "dirichlet", "alpha": 0.1}
CENTRAL = {
    "best": variant("central", [0.95, 0.94, 0.96], model={"kind": "random_forest"}),
    "worse": variant("central", [0.8, 0.8, 0.8]),
}
PLAIN = variant(
    "federated", {("all", "macro_f1"): [0.5, 0.52, 0.54], ("all", "label_jsd"): [0.5] * 3}, partition=SKEWED
)


@pytest.fixture
def said(tmp_path):
    return lambda variants, **more: answer(invent(tmp_path, variants, **more))


def test_the_loss_and_what_wins_it_back_on_the_same_clients(said):
    trees = variant("federated", [0.9, 0.92, 0.91], partition=SKEWED, model={"kind": "boosted_trees"})
    assert said(CENTRAL | {"a": PLAIN, "b": trees, "easy": variant("federated", [0.93] * 3)}) == (
        "On rows, federating trails the best central model by up to 43.0 points of detection quality (macro-F1, out "
        "of 100) where the clients' classes differ: a neural network (a) scores 52.0, against 80.0 when trained "
        "centrally (worse) and 95.0 for a random forest (best). On the same clients, using boosted trees (b) wins back "
        "39.0 of those points and scores 91.0."
    )


def extended(values, **section):
    return variant("federated", values, partition=SKEWED, facts={"reads": list(section)}, **section)


HIDING = {"kind": "hide", "clients": 2}


def test_the_best_remedy_that_keeps_the_model_is_named_too(said):
    trees = variant("federated", [0.96] * 3, partition=SKEWED, model={"kind": "boosted_trees"})
    assert said(CENTRAL | {"a": PLAIN, "b": trees, "c": extended([0.9, 0.92, 0.91], refit={"kind": "head"})}).endswith(
        "(b) wins back all of it and scores 96.0. With the same model, using a refitted output layer (c) wins back "
        "39.0 of those points and scores 91.0."
    )


def test_a_defence_wins_back_only_against_the_same_attack(said):
    attacked = {"a": extended([0.2] * 3, poison=HIDING), "b": extended([0.9] * 3, poison=HIDING | {"clients": 1})}
    found = said(CENTRAL | attacked)
    assert "federating with hostile clients trails" in found
    assert "wins back" not in found


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (variant("federated", [0.96] * 3, partition=SKEWED, train={"mu": 1}), "μ = 1) (b) wins back all of it"),
        (variant("federated", [0.7, 0.4, 0.6], partition=SKEWED, train={"lr": 0.5}), "using train.lr = 0.5 (b) wins"),
        (variant("federated", [0.7, 0.4, 0.6], partition=SKEWED), "scores 56.7, though the difference may be chance."),
        (
            variant("federated", [0.1] * 3, privacy={"epsilon": 1}),
            "federating trails the best central model by 43.0 points",
        ),
        (extended([0.1] * 3, poison=HIDING), "federating trails the best central model by 43.0 points"),
        (variant("federated", [0.1] * 3, facts={"model_per_site": True}), "model by 43.0 points"),
        (PLAIN, "No other variant on the same clients wins any of it back."),
        (variant("federated", [0.9] * 3), "dealt to clients in another way, b scores 90.0."),
        (variant("alone", [0.3] * 3, partition=SKEWED), "train alone score 30.0"),
        (variant("federated", [0.1] * 3, card={"digest": "other"}), "by 43.0 points"),
    ],
)
def test_what_is_said_of_a_second_variant(said, other, expected):
    assert expected in said(CENTRAL | {"a": PLAIN, "b": other})


@pytest.mark.parametrize(
    ("variants", "expected"),
    [
        (
            CENTRAL | {"a": variant("federated", [0.99, 0.9, 0.93])},
            "100), though the difference may be chance: a neural network (a)",
        ),
        (CENTRAL | {"a": variant("federated", [0.97] * 3)}, "shows no loss"),
        ({"c": CENTRAL["worse"], "a": PLAIN}, "federating costs 28.0 points"),
        ({"c": CENTRAL["worse"], "a": variant("federated", [0.5] * 3, card={"classes_after": {}})}, "share no data"),
        ({"a": variant("central", {("all", "macro_f1"): [0.3] * 2, ("all", "balanced_accuracy"): [0.5] * 2})}, "guess"),
        (CENTRAL, "95.0, from best, 15.0 points ahead of worse. No federated model has results"),
        ({"a": PLAIN}, "of a is 52.0. No central model has results"),
        ({"a": variant("federated", [0.5])}, "On rows (one seed, so differences may be chance), "),
        (CENTRAL | {"a": variant("federated", [0.5, None, None])}, "(2 of 9 runs failed), federating trails"),
        ({"a": variant("federated", [None, None])}, "Every run failed"),
        ({"a": variant("federated", [0.5, None]), "b": variant("central", [None, 0.9])}, "share no data and seed"),
        ({"a": variant("federated", [0.5, 0.6], card={"synthetic": True})}, "On synthetic data, "),
        ({"a": variant("federated", [0.5, 0.6], card={"warnings": ["A leak."]})}, "(see the warnings about the data)"),
    ],
)
def test_it_says_no_more_than_the_results_do(said, variants, expected):
    assert expected in said(variants)


def test_claims_are_counted(said):
    claims = [{"says": "?", "terms": [[1, "a", "all", "macro_f1"]], "above": bound} for bound in (0, 0.1, 0.52, 0.9)]
    paper = {"name": "routing", "comparable": False, "departures": []}
    assert said(CENTRAL | {"a": PLAIN}, claims=claims, paper=paper).startswith(
        "On rows, 2 of the study's 4 claims hold, 1 does not hold and 1 is inconclusive, though this is not the "
        "paper's data. Federating trails the best central model by 43.0 points"
    )
    assert "the study's claim does not hold." in said({"a": PLAIN}, claims=claims[3:])
    assert "a verdict needs 3 seeds" in said({"a": variant("federated", [0.5, 0.6])}, claims=claims)


def test_privacy(said):
    def private(epsilon, quality, leak):
        values = {("all", "macro_f1"): [quality] * 2, ("all", "membership_auc"): [leak] * 2}
        return variant("federated", values, privacy={"epsilon": epsilon})

    text = said({"a": private(8, 0.85, 0.55), "b": private(None, 0.9, 0.6), "c": private(1, 0.7, 0.51)})
    assert "costs 5.0 points of detection quality (macro-F1, out of 100) at ε = 8" in text
    assert "; at the stricter ε = 1 it costs 20.0 points. It hinders" in text
    assert "60.0 without privacy and 51.0 at ε = 1" in text


def test_sites_from_before_their_counts_were_stored(said):
    def sites(role, north, south):
        values = {("client:north", "miss_rate"): [north] * 2, ("client:south", "miss_rate"): [south] * 2}
        return variant(role, values, facts={"real_sites": True}, decision={"false_alarm_budget": 0.01, "per": "client"})

    found = said({"a": sites("alone", 0.4, 0.4), "b": sites("federated", 0.1, 0.4)})
    assert "the average site catches 60.0% with a and 75.0% with b. These results lack the counts" in found


@pytest.mark.parametrize(
    ("default", "tuned", "expected"),
    [
        ([0.55] * 3, [0.65] * 3, "went from 55.0 to 65.0 out of 100. That closes 25% of the gap to best (95.0)"),
        ([0.55] * 3, [0.9, 0.4, 0.5], "tuning may have helped"),
        ([0.55] * 3, [0.99] * 3, "the whole gap"),
        ([0.96] * 3, [0.99] * 3, "no gap to close"),
        ([0.55] * 3, [0.5] * 3, "tuning did not help"),
    ],
)
def test_tuning(said, default, tuned, expected):
    pair = {"default": variant("federated", default), "tuned": variant("federated", tuned)}
    assert expected in said(CENTRAL | pair, tuning=SAMPLE["tuning"])


def test_the_first_format():
    results = Results(FORMATS / "1" / "tuned")
    assert f"to {100 * results.table().at['tuned', 'macro_f1']:.1f} out of 100" in answer(results)


def test_it_needs_no_matplotlib():
    check = (
        "import sys, fedbench.report.write, fedbench.report.answer as a;"
        f"a.answer(a.Results({str(FORMATS / '1' / 'run')!r})); assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
