"""Columns that would give the label away, and the warnings about the rows in use."""

import json

import numpy as np
import pandas as pd
import pytest

from fedbench.data.audit import audit
from fedbench.data.settings import Data
from fedbench.data.sources import Located
from tests.tables import dataset, flows, predictions, prepared, run

N = len(flows())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("never", [0, -1])
def test_a_time_that_is_often_absent_and_a_vendor_prefix_are_dropped(rng, never):
    replied = rng.random(N) < 0.3
    frame = flows().assign(
        dst2src_first_seen_ms=np.where(replied, rng.integers(1.71e12, 1.72e12, N), never),
        src_oui=rng.choice(["00:00:5e", "ac:de:48"], N),
        idle_time=np.where(replied, rng.integers(1, 2e9, N), never),
    )
    assert dataset(frame).card.dropped == {"dst2src_first_seen_ms": "time", "src_oui": "address"}
    start = rng.integers(1.71e12, 1.72e12, N)
    assert dataset(frame.assign(first_seen_ms=start), split="time").meta["time"].tolist() == (start / 1000).tolist()


@pytest.mark.parametrize("divisor", [1, 10, 20, 1000])
def test_a_scaled_time_of_capture_in_half_the_rows_gets_a_warning(rng, divisor):
    frame = flows()
    time = (1.7104e9 + rng.uniform(0, 3600, N)) / divisor
    day = frame["attack"].factorize()[0] * 86_400 / divisor
    half = rng.random(N) < 0.5
    (warning,) = dataset(frame.assign(IAT=np.where(half, time + day, rng.random(N)))).card.warnings
    assert f"time of capture tells the label in 'IAT' (in {half.mean():.0%} of rows)" in warning
    assert not dataset(frame.assign(IAT=np.where(half, time, rng.random(N)), load=frame["size"] * 1e6)).card.warnings


@pytest.mark.parametrize("names", [["normal", "dos", "scan"], ["y0", "y1", "y2"], [None, "is_DoS", None]])
def test_a_label_in_one_hot_columns_is_dropped(rng, names):
    frame = flows()
    flags = {name: frame["attack"] == c for name, c in zip(names, ["normal", "dos", "scan"], strict=True) if name}
    honest = (frame["attack"] == "scan") & (rng.random(N) < 0.5)
    data = dataset(frame.assign(**flags, scan_flag=honest))
    assert data.card.dropped == dict.fromkeys(flags, "restates the label")


def test_one_hot_columns_that_are_finer_than_the_label_are_dropped():
    frame = flows()
    frame = frame.assign(a=frame["attack"] == "dos", b=frame["attack"] == "scan", attack=frame["attack"] != "normal")
    assert list(dataset(frame).card.dropped) == ["a", "b"]


def test_rare_honest_flags_neither_hide_a_finer_one_hot_label_nor_go_with_it(rng):
    frame = flows()
    attack = frame["attack"] != "normal"
    kind = np.where(attack, rng.choice(3, N, p=[0.5, 0.45, 0.05]), -1)
    dummies = {f"sig_{k}": kind == k for k in range(3)}
    honest = {"root_shell": attack & (attack.cumsum() <= 3), "land": kind == 2}
    assert list(dataset(frame.assign(attack=attack, **honest, **dummies)).card.dropped) == list(dummies)
    overlapping = {"urgent": attack & (frame.index % 5 > 0), "fragment": attack & (frame.index % 5 < 2)}
    assert not dataset(frame.assign(attack=attack, **overlapping)).card.dropped


@pytest.mark.parametrize("normal", ["(missing)", "normal"])
def test_the_labels_sibling_keys_are_dropped(tmp_path, rng, normal):
    lines = []
    for k, row in enumerate(flows().itertuples()):
        event = {"pcap_cnt": 7 * k + int(rng.integers(5)), "flow": {"bytes": row.size}}
        if row.attack != "normal" or normal == "normal":
            event["alert"] = {"category": row.attack, "signature_id": int(rng.integers(99)), "rev": k % 5}
        lines.append(json.dumps(event))
    (tmp_path / "eve.json").write_text("\n".join(lines))
    assert list(dataset(tmp_path / "eve.json", label="alert.category", normal=normal).frame) == ["flow.bytes"]


def test_measurements_beside_a_nested_label_stay():
    assert not dataset(flows().add_prefix("flow."), label="flow.attack").card.dropped


def test_nfdumps_ports_are_dropped_but_not_pressures_of_the_same_name(rng):
    for names in (["Src Pt", "Dst Pt"], ["sp", "dp"], ["SPT", "DPT"]):
        frame = flows().assign(**{name: rng.integers(0, 65_536, N) for name in names})
        assert dataset(frame).card.dropped == dict.fromkeys(names, "port")
    assert not dataset(flows().assign(SP=rng.integers(90, 180, N), DP=rng.integers(50, 110, N))).card.dropped


def test_measurements_that_resemble_leaks_stay_without_a_warning(rng):
    frame = flows().rename(columns={"attack": "alert"})
    honest = {
        "send_window": rng.integers(1.07e9, 1.08e9, N) * (rng.random(N) < 0.5),
        "last_idle": 1.2e9 * (np.arange(N) == 5),
        "dpt": rng.normal(12, 1, N),
        "SP": rng.integers(900, 1500, N),
        "DP": rng.integers(0, 300, N),
        "alert_count": rng.integers(0, 50, N),
        "flow_duration": np.where((frame["alert"] == "dos") & (rng.random(N) < 0.6), 119e6, 1e6)
        + rng.normal(0, 3e5, N),
    }
    card = dataset(frame.assign(**honest), label="alert").card
    assert (card.dropped, card.warnings) == ({}, [])


def test_one_stray_number_does_not_hide_a_time(rng):
    frame = flows().assign(first_seen_ms=[5, *rng.integers(1.71e12, 1.72e12, N - 1)])
    assert dataset(frame).card.dropped == {"first_seen_ms": "time"}


@pytest.mark.parametrize(("normal", "note"), [("ok", "Benign"), ((), "'Benign' counts as the normal class")])
def test_usual_words_for_normal_in_a_test_file_yield_to_named_ones(tmp_path, normal, note):
    flows({"Benign": 30, "dos": 20}, seed=1).to_csv(tmp_path / "test.csv", index=False)
    data = dataset(flows({normal or "normal": 300, "dos": 200}), normal=normal, test=tmp_path / "test.csv")
    assert data.meta["y"][data.meta["test"]].sum() == (50 if normal else 20)
    assert note in " ".join(data.card.notes)


def test_a_column_from_the_path_is_no_feature(tmp_path):
    for device in ("bell", "camera"):
        (tmp_path / device).mkdir()
        for name, rows in flows().groupby("attack"):
            rows.drop(columns="attack").to_csv(tmp_path / device / f"{name}.csv", index=False)
    settings = {"label": None, "path": "{device}/{label}.csv"}
    assert dataset(tmp_path, **settings).card.dropped == {"device": "part of the file's path"}
    assert "device" in dataset(tmp_path, **settings, keep="device").frame


def flooded():
    """The class `flood` has 10 distinct rows, which come from 5 to 95 times, and look like normal ones."""
    frame = flows({"normal": 300, "dos": 200})
    flood = flows({"flood": 10}, seed=1)
    return pd.concat([frame, flood.loc[flood.index.repeat(range(5, 100, 10))]], ignore_index=True)


def test_collapsing_a_flood_is_warned_of_and_its_removed_duplicates_are_not():
    (warning,) = dataset(flooded()).card.warnings
    assert "'flood' from 500 rows to 10" in warning
    kept = " ".join(dataset(flooded(), duplicates="keep").card.warnings)
    assert "a duplicate in training" in kept
    assert "Collapsing" not in kept


def test_the_miss_rate_is_also_given_by_the_original_rows(workspace):
    frame = flooded()
    results = run(data=frame, only=["rf"])
    attacks = predictions(results, "rf").query("label != 'normal'")
    original = frame.merge(frame.loc[attacks["row"]].assign(missed=(attacks["predicted"] == "normal").to_numpy()))
    found = results.table().loc["rf"]
    assert found["original_miss_rate"] == pytest.approx(original["missed"].mean())
    assert found["original_miss_rate"] != pytest.approx(found["miss_rate"])
    assert "original_miss_rate" not in run(only=["majority"], out="plain").table()


def test_like_warnings_come_once(rng):
    frame = flows()
    frame = frame.assign(**{f"f{k}": rng.normal(9 * (frame["attack"] != "normal")) for k in range(30)})
    for warnings in (dataset(frame).card.warnings, audit(Located(frame, "wide"), Data(label="attack"))["warnings"]):
        (warning,) = warnings
        assert warning.startswith("Each of 30 columns")


def test_like_notes_come_once_and_name_their_subjects():
    (note,) = prepared(flows({"normal": 300, "dos": 100, "a": 1, "b": 1, "c": 1, "d": 1})).card.notes
    assert note.startswith("The class 'a' is too rare")
    assert note.endswith("Likewise for 'b', 'c', 'd'.")
