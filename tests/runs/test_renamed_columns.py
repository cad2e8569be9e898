"""`data.rename` reaches `predict`, and the miss rate by original rows is pooled over held-out sites."""

from pathlib import Path

import pandas as pd
import pytest

from fedbench import load_model
from tests.tables import flows, predictions, run

OTHER = {"size": "Bytes", "proto": "Protocol"}


def test_a_model_scores_a_file_under_either_name(cli, caplog):
    Path("sites").mkdir()
    flows().to_csv("sites/north.csv", index=False)
    flows(seed=1).rename(columns=OTHER).to_csv("sites/south.csv", index=False)
    run(overrides={"data.rename": {"bytes": "SIZE", "Protocol": "proto"}}, data="sites", only=["fedavg_iid"])
    model, rows = load_model("out/runs/fedavg_iid/0"), flows(seed=2)
    expected = model.predict(rows)
    pd.testing.assert_frame_equal(model.predict(rows.rename(columns=OTHER)), expected)
    assert len(model.predict("sites")) == 1400
    assert not caplog.messages

    rows.rename(columns={"rate": "pps"}).to_csv("new.csv", index=False)
    assert cli("predict", "out/runs/fedavg_iid/0", "new.csv", "data.rename.pps=rate", "--out", "scored.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv("scored.csv"), expected)

    model.predict(rows.assign(size=["big", *rows["size"][1:]]).rename(columns=OTHER))
    assert "1 of 700 values of 'size' are unreadable" in caplog.text.lower()


def test_the_miss_rate_by_original_rows_is_pooled_over_held_out_sites(workspace):
    rows = flows({"normal": 500, "dos": 60}).assign(site=["north", "south"] * 280)
    copies = rows.index.map(lambda k: 1 if rows.at[k, "attack"] == "normal" else 5 + 20 * (k % 2))
    original = rows.loc[rows.index.repeat(copies)].reset_index(drop=True)
    study = {
        "data": {"split": "site"},
        "partition": {"kind": "column", "column": "site"},
        "strategy": {"kind": "central"},
    }
    results = run(study | {"model": {"kind": "logistic"}}, {"partition.clients": None}, data=original)
    attacks = predictions(results, "default").query("label == 'dos'")
    weights = attacks["client"].map({"north": 5, "south": 25})
    expected = weights[attacks["predicted"] == "normal"].sum() / weights.sum()
    assert results.table().at["default", "original_miss_rate"] == pytest.approx(expected) != 0
