"""The robustness block and its answer, on chosen values, and the built-in study on synthetic data."""

import pytest

from fedbench import Study, run
from fedbench.report.answer import answer
from fedbench.report.parts import Chart, Table
from tests.report.invented import cells, invent, parts, variant

MEDIAN = {"kind": "median"}


def trained(values, attack="none", clients=2, strategy=None, keys=None, **settings):
    poison = {"kind": attack} if attack == "none" else {"kind": attack, "clients": clients, "start": 1, **(keys or {})}
    facts = {"reads": ["poison", "train", "rounds", "clock"]}
    return variant("federated", values, facts=facts, poison=poison, strategy=strategy or {"kind": "fedavg"}, **settings)


def with_misses(quality, misses):
    return {("all", "macro_f1"): quality, ("all", "target_miss_rate"): misses}


GRID = {
    "clean": trained([0.9, 0.8]),
    "flipped": trained([0.1, 0.3], "sign_flip"),
    "planted": trained(with_misses([0.9, 0.8], [1, 0.9]), "backdoor"),
    "median": trained([0.88, 0.76], strategy=MEDIAN),
    "median_flipped": trained([0.9, 0.7], "sign_flip", strategy=MEDIAN),
    "median_planted": trained(with_misses([0.8, 0.7], [0.5, 0.3]), "backdoor", strategy=MEDIAN),
}


def tables(folder, variants):
    found = parts(invent(folder, variants), "robustness", name="r")
    return {part.name: part for part in found if isinstance(part, Table)}


def texts(table, column):
    return {name: str(cell) for name, cell in cells(table, column).items()}


def test_cost_and_worst_case_are_against_clean_fedavg_seed_by_seed(tmp_path):
    table = tables(tmp_path, GRID)["r"]
    assert texts(table, "No attacker") == {"fedavg": "0.850 ± 0.071", "median": "0.820 ± 0.085"}
    assert texts(table, "Cost (points)") == {"fedavg": "", "median": "3.0 ± 1.4"}
    # The worst of the means, though sign_flip has as low a single seed.
    assert texts(table, "Worst attack") == {"fedavg": "sign_flip", "median": "backdoor"}
    assert texts(table, "Lost (points)") == {"fedavg": "65.0 ± 21.2", "median": "10.0 ± 0.0"}


def test_the_answer_names_the_best_worst_case_and_what_it_still_misses(tmp_path):
    said = answer(invent(tmp_path, GRID))
    assert "with 2 hostile clients, the best macro-F1 (out of 100) under the worst of 2 attacks is 75.0 for med" in said
    assert "FedAvg with no attacker has 85.0" in said
    assert "under backdoor up to 40% of the targeted rows pass as normal" in said


def test_a_defence_that_met_fewer_attacks_cannot_win(tmp_path):
    spared = GRID | {"krum": trained([0.99, 0.99], "sign_flip", strategy={"kind": "krum"})}
    assert "75.0 for median" in answer(invent(tmp_path, spared))
    assert "Only some of them were made on krum." in tables(tmp_path, spared)["r"].note


@pytest.mark.parametrize(("values", "words"), [([0.95, None], "1 of 2 failed"), ([None, None], "2 of 2 failed")])
def test_an_attack_that_fails_a_run_is_the_worst(tmp_path, values, words):
    results = invent(tmp_path, GRID | {"median_flipped": trained(values, "sign_flip", strategy=MEDIAN)})
    table, chart, *_ = parts(results, "robustness", name="r")
    assert [texts(table, column)["median"] for column in table.columns[-3:]] == ["sign_flip", words, ""]
    assert isinstance(chart, Chart)
    cells = [text.get_text() for text in chart.figure.axes[0].texts]
    assert cells == ["85.0", "20.0", "85.0", "82.0", "failed", "75.0"]
    assert "20.0 for fedavg" in answer(results)


def test_fedavg_with_other_training_or_clients_is_no_reference(tmp_path):
    others = {"clean": trained([0.9, 0.8], train={"lr": 0.5}), "few": trained([0.9, 0.8], partition={"clients": 3})}
    table = tables(tmp_path, GRID | others)["r"]
    assert set(texts(table, "Cost (points)").values()) == set(texts(table, "Lost (points)").values()) == {""}


def test_attacks_and_defences_of_one_kind_are_told_apart(tmp_path):
    variants = {
        f"lr{k}_scale{scale}": trained([0.5], "sign_flip", keys={"scale": scale}, train={"lr": k})
        for k in (1, 2)
        for scale in (5, 9)
    }
    table = tables(tmp_path, variants)["r_macro_f1"]
    assert table.columns[-2:] == ["sign_flip, scale 5", "sign_flip, scale 9"]
    assert [row[1] for row in table.rows] == ["fedavg, as in lr1_scale5", "fedavg, as in lr2_scale5"]


def test_miss_rates_are_of_targeted_attacks_beside_a_control(tmp_path):
    found = tables(tmp_path, GRID | {"control": trained(with_misses([0.9, 0.8], [0.1, 0.1]), "backdoor", clients=0)})
    assert [list(map(str, row)) for row in found["r_target_miss_rate"].rows] == [
        ["backdoor", "control", "0", "0.100 ± 0.000"],
        ["backdoor", "fedavg", "2", "0.950 ± 0.071"],
        ["backdoor", "median", "2", "0.400 ± 0.141"],
    ]
    assert list(cells(found["r"], "Under it")) == ["fedavg", "median"]


def test_without_an_attack_only_replies_that_were_set_aside_are_shown(tmp_path):
    def counted(north):
        counts = {"all": north, "client:north": north, "client:south": [0, 0]}
        return trained({("all", "macro_f1"): [0.9, 0.8]} | {(s, "replies_set_aside"): n for s, n in counts.items()})

    assert not tables(tmp_path, {"sound": counted([0, 0])})
    (table,) = tables(tmp_path, {"sound": counted([0, 0]), "faulty": counted([3, 0])}).values()
    assert [list(map(str, row)) for row in table.rows] == [["faulty", "1.5 ± 2.1", "north"]]


def test_every_defence_of_the_study_meets_every_attack_and_trains_like_fedavg():
    study = Study.load("robustness")
    met = {}
    for name, settings in study.variants.items():
        if settings.poison.get("clients"):
            row = study.sweep[name].base, repr(settings.partition), settings.poison["clients"]
            met.setdefault(row, set()).add(settings.poison["kind"])
    assert {(row[0] == "trees", len(attacks)) for row, attacks in met.items()} == {(False, 7), (True, 3)}
    networks = [settings for settings in study.variants.values() if settings.model["kind"] == "mlp"]
    assert len({repr((settings.model, settings.train, settings.rounds)) for settings in networks}) == 1


def test_a_variant_with_its_own_sweep_keeps_its_name():
    study = Study.load("robustness", ["variants.trees.model.depth=3"], only=["trees"])
    assert len(study.variants) == 3 * (1 + 3 * 2)
    assert {(settings.model["kind"], settings.model["depth"]) for settings in study.variants.values()} == {
        ("boosted_trees", 3)
    }


@pytest.mark.report
@pytest.mark.usefixtures("workspace", "undrawn")
def test_the_study_shows_a_median_withstand_what_ruins_fedavg(read_page):
    changes = ["seeds=[0]", "rounds=5", "data.max_rows=3000", "train.lr=0.02", "sweep.poison.clients=[2]"]
    only = [f"{base}_iid_poison-{attack}" for base, attack in (("fedavg", "none"), ("median", "none"))]
    only += ["fedavg_iid_poison-sign_flip_clients2", "median_iid_poison-sign_flip"]
    page = read_page(run("robustness", changes, only=only, out="out", jobs=1, track=False).folder)
    lost = {
        name: float(page.row("robustness", name)["Lost (points)"].replace("−", "-")) for name in ("fedavg", "median")
    }
    assert lost["fedavg"] > 30 > 15 > lost["median"]


def test_the_label_check_does_not_part_a_variant_from_its_clean_one(tmp_path):
    found = tables(tmp_path, {"clean": trained([0.9, 0.8]), "hidden": trained([0.7, 0.6], "hide", label_check=True)})
    assert texts(found["r"], "Lost (points)") == {"hidden": "20.0 ± 0.0"}
