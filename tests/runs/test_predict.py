"""Scoring new rows: warnings, the output file, and rows that do not depend on each other."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import load_model
from fedbench.core.errors import InputError
from tests.tables import flows, predictions, run

MODEL = "out/runs/default/0"
FOREST = {"model": {"kind": "random_forest", "trees": 5}, "strategy": {"kind": "central"}}
NET = """
from torch import nn
class Net(nn.Sequential):
    def __init__(self, f, c):
        super().__init__(nn.Linear(f, 33), nn.Tanh(), nn.Linear(33, c))
"""


def train(frame=None, changes=None, **options):
    return run({}, FOREST | (changes or {}), **{"data": flows() if frame is None else frame} | options)


def warnings_for(rows, caplog):
    caplog.clear()
    load_model(MODEL).predict(rows)
    return caplog.messages


def as_released(folder):
    """A model's description as format 1 had it."""
    path = Path(folder, "model", "model.json")
    saved = json.loads(path.read_text())
    del saved["encoder"]["shares"], saved["charset"], saved["delimiter"]
    path.write_text(json.dumps(saved | {"format": 1}))


def with_gaps(frame, share, column="size"):
    return frame.assign(**{column: frame[column].mask(np.arange(len(frame)) < share * len(frame))})


@pytest.mark.parametrize("released", [False, True])
def test_blank_unreadable_and_unseen_values_are_named_and_counted(workspace, caplog, released):
    train()
    if released:
        as_released(MODEL)
    new = flows(seed=1)
    assert warnings_for(new, caplog) == []
    for rows, expected in [
        (new.assign(size=np.nan), "700 of 700 values of 'size' are missing"),
        (with_gaps(new, 0.3), "210 of 700 values of 'size' are missing"),
        (with_gaps(new, 0.1, "proto"), "70 of 700 values of 'proto' are missing"),
        (new.assign(size=["5 kB"] * 600 + ["7"] * 100), "600 of 700 values of 'size' are unreadable .*'5 kB'"),
        (new.assign(proto=17), "700 of 700 values of 'proto' are unseen .*'17'"),
        (new[:1].assign(proto="sctp"), "1 of 1 values of 'proto' are unseen .*'sctp'"),
    ]:
        (warning,) = warnings_for(rows, caplog)
        assert re.search(expected, warning)


def test_gaps_and_rare_categories_that_training_had_are_no_news(workspace, caplog):
    def rows(seed, share):
        service = np.random.default_rng(seed).integers(25, size=700)  # more than one-hot encoding keeps
        return with_gaps(flows(seed=seed), share).assign(service=[f"s{k}" for k in service])

    train(rows(0, 0.3))
    assert warnings_for(rows(1, 0.35), caplog) == []
    assert warnings_for(rows(1, 1)[:1], caplog) == []
    (warning,) = warnings_for(rows(1, 0.8), caplog)
    assert float(re.search(r"560 of 700 .* against (.*)% in training", warning)[1]) == pytest.approx(30, abs=4)


def test_one_file_without_a_column_is_named_among_many(workspace, caplog):
    train(with_gaps(flows(), 0.1))
    Path("days").mkdir()
    flows().to_csv("days/mon.csv", index=False)
    flows()[:20].drop(columns="size").to_csv("days/tue.csv", index=False)
    (warning,) = warnings_for("days", caplog)
    assert "20 of 20 values of 'size' in tue.csv are missing" in warning
    Path("days/wed.csv").write_text("user,room\nann,4\n")
    with pytest.raises(InputError, match=r"columns that wed\.csv lacks"):
        load_model(MODEL).predict("days")


def test_units_and_either_decimal_mark_give_the_same_scores(cli):
    frame = flows().assign(size=lambda rows: (10 * rows["size"]).round() * 100, rate=lambda rows: rows["rate"].round(3))
    frame.to_csv("comma.csv", index=False, sep=";", decimal=",")
    frame.to_csv("point.csv", index=False)
    frame.assign(size=[f"{size / 1000} K" for size in frame["size"]]).to_csv("units.csv", index=False)
    train(changes={"data.decimal": ","}, data="comma.csv")
    expected = load_model(MODEL).predict(frame)
    for words in (["comma.csv", "data.decimal=,"], ["comma.csv"], ["point.csv"], ["units.csv"]):
        done = cli("predict", MODEL, *words, "--out", "scored.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("scored.parquet"), expected)
        assert f"\n{(expected['predicted'] != 'normal').sum()} alarms" in done.out


def test_trainings_charset_and_delimiter_settle_only_what_a_file_leaves_open(workspace):
    frame = flows().replace({"tcp": "Łódź", "udp": "Plzeň"})
    frame.to_csv("like.csv", index=False, sep="^", encoding="cp1250")
    frame.to_csv("plain.csv", index=False)
    train(changes={"data.charset": "cp1250", "data.delimiter": "^"}, data="like.csv")
    model = load_model(MODEL)
    for name in ("like.csv", "plain.csv"):
        pd.testing.assert_frame_equal(model.predict(name), model.predict(frame))


def test_the_output_has_the_format_of_its_name_or_is_refused(cli, csv, monkeypatch):
    train()
    expected = load_model(MODEL).predict(csv)
    monkeypatch.setattr("fedbench.results.new_rows.BATCH_CELLS", 2000)
    readers = {
        "a.csv": pd.read_csv,
        "a.TSV": pd.read_table,
        "a.csv.gz": lambda name: pd.read_csv(gzip.open(name)),  # noqa: SIM115
        "a.csv.bz2": pd.read_csv,
        "new/a.parquet": pd.read_parquet,
    }
    for name, read in readers.items():
        assert cli("predict", MODEL, csv, "--out", name).status == 0
        pd.testing.assert_frame_equal(read(name), expected)
    assert Path("a.csv").read_text().startswith("row,predicted,p_normal,")
    for name in ("a.xlsx", "a.json", "a.csv.zip", "a.parquet.gz"):
        assert "does not write" in cli("predict", MODEL, csv, "--out", name).err
        assert not Path(name).exists()


def test_no_input_is_overwritten_and_a_failure_leaves_the_earlier_output(cli):
    train()
    Path("days/old").mkdir(parents=True)
    for name in ("days/mon.csv", "days/old/sun.csv", "linked.csv"):
        flows().to_csv(name, index=False)
    Path("days/tue.csv").symlink_to("../linked.csv")
    Path("days/wed.csv").write_text("size,rate,noise,proto\n1,2,3,tcp\n1,2,3,tcp\n1,2\n")
    Path("scored.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for words in (["days/mon.csv"], ["linked.csv"], ["days/old/sun.csv"], ["days/old/sun.csv", "data.path=*/*.csv"]):
        assert "part of the input" in cli("predict", MODEL, "days", "--out", *words).err
    assert "line 4" in cli("predict", MODEL, "days", "--out", "scored.csv").err
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_class_stays_text_in_a_spreadsheet(cli, csv):
    names = {"=cmd|calc": "'=cmd|calc", "@a": "'@a", "-1": "-1", 'x,"=y"': 'x,"=y"', "normal": "normal"}
    train(flows(dict.fromkeys(names, 100)))
    flows(dict.fromkeys(names, 100)).to_csv(csv, index=False)
    for out in ("scored.csv", "scored.parquet"):
        cli("predict", MODEL, csv, "--out", out)
    written, plain = pd.read_csv("scored.csv"), pd.read_parquet("scored.parquet")
    assert set(plain["predicted"]) == set(names)
    assert written["predicted"].tolist() == plain["predicted"].map(names).tolist()
    assert list(written) == list(plain)


def test_a_flood_that_was_collapsed_in_training_gets_no_warning(workspace, caplog):
    flood = flows({"dos": 20}, seed=1).assign(size=np.nan, attack="flood")
    rows = pd.concat([flows(), *[flood] * 50], ignore_index=True)
    train(rows)
    assert not warnings_for(rows, caplog)
    assert warnings_for(rows.assign(size=np.nan), caplog)


KINDS = {
    "mlp": {"decision": {"calibrate": "isotonic", "false_alarm_budget": 0.05}},
    "pca": {"data.pca": 0.99, "decision": {"calibrate": "temperature", "objective": "f1"}},
    "logistic": {"model.kind": "logistic", "decision": {"calibrate": "platt", "per": "client"}},
    "autoencoder": {
        "model.kind": "autoencoder",
        "data": {"task": "binary", "train_on": "normal"},
        "decision.false_alarm_budget": 0.05,
    },
    "local": {"strategy.kind": "local"},
    "module": {"model.kind": "net.py:Net"},
    "forest": FOREST,
    **{kind: FOREST | {"model": {"kind": kind}} for kind in ("lightgbm", "boosted_trees", "majority")},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_scores_the_same_alone_and_among_others(workspace, monkeypatch, kind):
    Path("net.py").write_text(NET)
    run({}, KINDS[kind])
    model, rng = load_model(MODEL), np.random.default_rng(0)
    rows = with_gaps(flows(seed=1), 0.1).astype({"rate": str}).sample(frac=1, random_state=0)
    rows.iloc[::50, 1], rows.iloc[::30, 3] = "lost", "sctp"
    together = model.predict(rows, "C1").drop(columns="row")
    for size in (1, 1, 1, 2, 3, 7, 13, 129, 450):
        chosen = rng.choice(len(rows), size) if size > 1 else rng.choice([0, 1, 30, 699], 1)
        scored = model.predict(rows.iloc[chosen], "C1").drop(columns="row")
        np.testing.assert_array_equal(scored, together.iloc[chosen])
    for cells in rng.integers(300, 3000, 2):
        monkeypatch.setattr("fedbench.results.new_rows.BATCH_CELLS", int(cells))
        np.testing.assert_array_equal(model.predict(rows, "C1").drop(columns="row"), together)


def test_a_window_scores_the_same_in_any_batches(workspace, monkeypatch):
    frame = flows({"normal": 2000, "dos": 1000}).sort_values("attack")
    frame.to_csv("plant.csv", index=False)
    sites = {"plant": {"source": "plant.csv", "window": 7, "clients": 2, "label": "attack"}}
    run({}, {"data.sites": sites, "partition.clients": None}, data=".")
    Path("days").mkdir()
    frame[:100].to_csv("days/1.csv", index=False)
    frame[100:200].to_csv("days/2.csv", index=False)
    whole = load_model(MODEL).predict("days")
    assert whole["row"].tolist() == [*range(0, 98, 7), *range(100, 198, 7)]
    for cells in (100, 400):
        monkeypatch.setattr("fedbench.results.new_rows.BATCH_CELLS", cells)
        pd.testing.assert_frame_equal(load_model(MODEL).predict("days"), whole, check_exact=True)


@pytest.mark.parametrize("released", [False, True])
def test_a_duplicate_of_the_row_that_set_the_threshold_is_no_alarm(workspace, released):
    frame = flows()
    results = run({}, {"decision.false_alarm_budget": 0.05})
    split = pd.read_parquet(f"{MODEL}/split.parquet")
    rows = frame.loc[split.loc[split["part"] == "validation", "row"]].query("attack == 'normal'")
    scores = load_model(MODEL).predict(rows)["score"]
    k = int(0.05 * (len(rows) + 1))
    if released:  # whose threshold was one float above a score that is rounded a little lower
        as_released(MODEL)
        path = Path(MODEL, "model", "model.json")
        saved = json.loads(path.read_text())
        saved["deciders"][0]["thresholds"]["all"] = scores.nlargest(k).iloc[-1]
        path.write_text(json.dumps(saved))
    model, saved = load_model(MODEL), predictions(results, "default")
    alone = [model.predict(rows.iloc[[i]])["alarm"][0] for i in scores.nlargest(k + 1).index]
    assert alone == [1] * (k - 1) + [0, 0]
    assert model.predict(frame.loc[saved["row"]])["predicted"].tolist() == saved["predicted"].tolist()


@pytest.mark.parametrize("name", ["scored.csv", "scored.out", "scored.2024-01-01"])
def test_the_output_is_written_through_a_link(cli, csv, name):
    train()
    Path("real").write_text("stale")
    Path(name).symlink_to("real")
    assert cli("predict", MODEL, csv, "--out", name).status == 0
    assert Path(name).is_symlink()
    assert len(pd.read_csv("real")) == len(flows())
