"""What labels mean: patterns, mappings, placeholders, and a test file's own classes."""

import numpy as np
import pandas as pd
import pytest

from fedbench.core.errors import InputError
from fedbench.data.load import load_dataset
from fedbench.data.settings import Data
from fedbench.data.synthetic import write_synthetic
from tests.tables import dataset, flows, predictions, run

FAMILIES = {"flow=From-Normal-A": 60, "flow=From-Normal-B": 50, "flow=Background-1": 40, "flow=Botnet[2]": 30}


def test_patterns_name_the_normal_classes_and_leave_rows_out():
    data = dataset(flows(FAMILIES), normal="FLOW=from-normal*", classes={"*Background*": None, "*t[?]": "botnet"})
    assert data.card.classes_before == {"flow=From-Normal-A": 60, "flow=From-Normal-B": 50, "botnet": 30}
    assert data.classes.normal == 2
    assert "Left out 40 rows that data.classes maps to null." in data.card.notes


def test_an_exact_name_wins_and_then_the_first_pattern():
    frame = flows({"ok*": 60, "ok then": 50, "dos a": 40, "dos b": 30, "scan": 20})
    assert dataset(frame, normal="ok*").classes.normal == 1
    data = dataset(frame, classes={"dos*": "dos", "*": "normal", "dos b": "scan", "scan": "SCAN"})
    assert {name.lower(): n for name, n in data.card.classes_before.items()} == {"normal": 110, "dos": 40, "scan": 50}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": {"scann": "x"}}, "data.classes names 'scann'.*Did you mean 'scan'"),
        ({"normal": "benign*"}, r"'benign\*' is not in the column"),
        ({"normal": "*"}, "Every class"),
        ({"normal": "normal", "classes": {"normal": "ok"}}, "once data.classes is applied"),
    ],
)
def test_a_pattern_that_fits_nothing_or_everything_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        dataset(flows(), **settings)


def test_classes_are_mapped_from_the_command_line(cli):
    flows(FAMILIES).to_csv("flows.csv", index=False)
    classes = 'data.classes={"flow=Background*": null, "*Normal*": normal}'
    out = cli("audit", "flows.csv", classes, "--label", "attack").out
    assert "110  78.6%  normal (normal)" in out


@pytest.mark.parametrize("word", ["No Label", "NeedManualLabel", "unlabeled", "NOT_LABELLED"])
def test_a_placeholder_is_no_attack(tmp_path, word):
    flows().to_csv(tmp_path / "old.csv", index=False)
    flows({word: 200}, seed=1).to_csv(tmp_path / "fresh.csv", index=False)
    card = dataset(tmp_path).card
    assert card.classes_before == {"normal": 400, "dos": 200, "scan": 100}
    assert f"Left out 200 rows as unlabelled, since 'attack' says '{word}' (fresh: 200 of 200)." in card.notes
    assert dataset(tmp_path, classes={word: "normal"}).card.classes_before["normal"] == 600


def test_an_attack_that_only_the_test_file_has_is_not_filed_under_another(workspace):
    flows({"normal": 300, "dos": 200}).to_csv("train.csv", index=False)
    flows({"Benign": 50, "dos": 40, "worm": 30}, seed=1).to_csv("test.csv", index=False)
    results = run(overrides={"data.test": "test.csv"}, data="train.csv", only=["majority"])
    assert predictions(results, "majority")["label"].value_counts().to_dict() == {"attack": 70, "normal": 50}
    assert results.table("class:worm")["rows"].item() == 30
    assert any("lacks its classes 'worm'" in note for note in results.manifest["variants"]["majority"]["data"]["notes"])


def test_kdd_needs_no_key_to_train_or_predict(cli, workspace):
    file = write_synthetic("kdd99", workspace) / "kddcup.data"
    run(data=file, label=None, only=["majority"], overrides={"data.max_rows": 500})
    assert cli("predict", "out/runs/majority/0", file, "--out", "scored.csv").status == 0
    assert len(pd.read_csv("scored.csv")) == len(file.read_text().splitlines())


def test_another_table_of_42_columns_is_not_taken_for_kdd(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).random((50, 41)).round(3)).assign(label=["normal.", "smurf."] * 25)
    rows.to_csv(tmp_path / "rows.csv", header=False, index=False)
    with pytest.raises(InputError, match=r"data\.header=false"):
        load_dataset(tmp_path / "rows.csv", Data(), tmp_path)


def test_a_blank_in_iot23_is_benign_only_where_its_other_label_says_so(tmp_path):
    file = write_synthetic("iot23", tmp_path) / "conn.log.labeled"
    text = file.read_text().replace("Malicious   DDoS", "Malicious   -", 7)
    file.write_text(text)
    card = load_dataset(file, Data(), tmp_path).card
    assert card.classes_before["Benign"] == text.count("Benign")
    assert "Left out 7 rows with no value in 'detailed-label'." in card.notes
    assert "(missing)" in load_dataset(file, Data(normal="(missing)"), tmp_path).card.classes_before


@pytest.mark.parametrize(
    ("name", "rows", "normal"),
    [("nf_bot_iot", 18_847, "Benign"), ("kdd99", 145_586, "normal."), ("iot23", 4690, "Benign")],
)
def test_real_layouts_need_no_key(real_data, tmp_path, name, rows, normal):
    data = load_dataset(real_data / name, Data(), tmp_path)
    assert (data.card.layout, len(data.frame), data.classes.names[: data.classes.normal]) == (name, rows, (normal,))
