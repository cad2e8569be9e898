from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import load_model
from fedbench.core.errors import InputError
from fedbench.data.layouts import LAYOUTS
from fedbench.data.load import load_dataset, open_data
from fedbench.data.prepare import prepare
from fedbench.data.settings import Data
from fedbench.data.synthetic import write_synthetic
from fedbench.data.traces import describe, windows
from tests.tables import flows, predictions, run

SITES = {
    "plant": {"source": "plant.csv", "domain": "IoT", "clients": 2, "window": 2},
    "ward": {"source": "ward.csv", "domain": "IoMT", "clients": 2},
    "quiet": {"source": "quiet.csv", "domain": "IoMT"},
}


@pytest.fixture
def root(workspace):
    flows().to_csv("plant.csv", index=False)
    flows(seed=1).rename(columns={"size": "pulse"}).to_csv("ward.csv", index=False)
    flows({"normal": 100}, seed=2).to_csv("quiet.csv", index=False)
    return Path()


def joint(root, sites=SITES, seed=0, **settings):
    settings = Data(sites=sites, label="attack", log=False, **settings)
    return open_data(root, settings, root / "scratch")(seed), settings


def test_windows_stay_in_one_file_and_drop_the_rest():
    assert windows(np.array([0, 0, 0, 0, 0, 1, 1, 1, 2]), 2).tolist() == [[0, 1], [2, 3], [5, 6]]


def test_traces_by_hand():
    events = pd.DataFrame({"v": [1.0, 2, 9, 4, np.nan, 8, np.nan, np.inf, np.nan]})
    traces = describe(events, ["v"], np.arange(9).reshape(3, 3))
    assert list(traces) == ["v__mean", "v__std", "v__min", "v__max", "v__median", "events"]
    np.testing.assert_allclose(traces, [[4, (38 / 3) ** 0.5, 1, 9, 2, 3], [6, 2, 4, 8, 6, 3], [np.nan] * 5 + [3]], 1e-6)


def test_a_trace_is_anomalous_if_any_event_is_and_clients_share_evenly(root):
    dataset, _ = joint(root)
    assert dataset.meta["y"][:350].tolist() == (flows()["attack"] != "normal").to_numpy().reshape(-1, 2).any(1).tolist()
    assert dataset.meta["site"].value_counts(sort=False).tolist() == [175, 175, 350, 350, 100]


@pytest.mark.parametrize("fill", ["zero", "mean"])
def test_a_column_that_a_site_lacks_is_filled_before_or_after_scaling(root, fill):
    dataset, settings = joint(root, fill=fill)
    data = prepare(dataset, settings, 0)
    pulse = dataset.frame.loc[data.meta.index, "pulse__mean"]
    filled = pulse.fillna(0) if fill == "zero" else pulse
    training = filled.iloc[data.train]
    expected = ((filled - training.mean()) / training.std(ddof=0)).fillna(0)
    np.testing.assert_allclose(data.x[:, data.encoder.names.index("pulse__mean")], expected, atol=1e-4)


def test_sites_that_share_a_source_share_no_event(root):
    pd.DataFrame({"n": 2.0 ** np.arange(20), "attack": ["normal", "dos"] * 10}).to_csv("shared.csv", index=False)
    sites = {"long": {"source": "shared.csv", "window": 3}, "single": {"source": "shared.csv", "max_traces": 5}}
    frame = joint(root, sites)[0].frame
    assert frame["events"].tolist() == [3] * 5 + [1] * 5
    assert (frame["n__mean"] * frame["events"]).round().sum() == 2**20 - 1  # each bit exactly once


def test_a_missing_source_is_named_skipped_or_stood_in_for(root):
    sites = {"first": {"source": "ton_iot_windows"}, **SITES}
    with pytest.raises(InputError, match=r"data\.sites\.first: Its source 'ton_iot_windows' is not in"):
        joint(root, sites)
    skipped = joint(root, sites, missing="skip")[0]
    assert (skipped.card.sites[0].status, skipped.meta["site"].cat.categories[0]) == ("absent", "C2")
    sites["first"]["label"] = "type"
    assert joint(root, sites, missing="synthetic")[0].card.synthetic


def test_a_study_of_sites_from_files_to_predictions(root):
    study = {
        "data": {"sites": SITES, "fill": "zero"},
        "model": {"kind": "logistic"},
        "attribution": {"variants": ["plain", "platt"], "scope": "domain:IoT"},
        "variants": {"plain": {}, "platt": {"decision": {"calibrate": "platt", "per": "domain"}}},
    }
    results = run(study, {"partition.kind": "site", "partition.clients": None}, data=root)
    assert results.trainings == 1
    for scope in ("domain:IoT", "domain:IoMT"):
        assert results.table(scope).at["platt", "auc"] == results.table(scope).at["plain", "auc"]
    assert results.table("client:C5")[["recall", "f1", "auc", "miss_rate"]].isna().all(axis=None)
    late = results.rounds.query(
        "variant == 'plain' and part == 'test' and scope == 'all' and metric == 'brier' and round > 1"
    )
    assert results.table().at["plain", "brier_late_mean"] == pytest.approx(late["value"].mean())
    absent = pd.read_parquet("out/runs/plain/0/attribution.parquet").query("absent")["feature"]
    assert {name.split("__")[0] for name in absent} == {"pulse"}
    saved = predictions(results, "platt").query("domain == 'IoT'")
    scored = load_model("out/runs/platt/0").predict("plant.csv", client="C1").iloc[saved["row"]]
    assert scored["row"].tolist() == (2 * saved["row"]).tolist()
    np.testing.assert_allclose(scored["p_attack"], saved["p_attack"], atol=1e-9)


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_synthetic_data_set_is_recognised_by_the_real_reader(name, tmp_path):
    dataset = load_dataset(write_synthetic(name, tmp_path), Data(), tmp_path)
    assert (dataset.card.layout, dataset.card.synthetic, dataset.classes.normal) == (name, True, 1)
    assert not any("shifted" in note for note in dataset.card.notes)


def test_real_quirks(real_data, tmp_path):
    patients = load_dataset(real_data / "iomt_alerts", Data(duplicates="keep"), tmp_path)
    assert (patients.frame.shape, round(patients.meta["y"].mean(), 4)) == ((50_000, 5), 0.9513)
    devices = load_dataset(real_data / "ton_iot_telemetry", Data(duplicates="keep"), tmp_path)
    assert devices.frame["temp_condition"].nunique() == devices.frame["sphone_signal"].nunique() == 2
    assert devices.card.dropped == {"date": "time", "time": "time", "label": "restates the label"}
    for path in (real_data / "layouts").glob("edge_*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    edge = load_dataset(tmp_path, Data(duplicates="keep"), tmp_path)
    assert any("(classes: MITM) have shifted columns" in note for note in edge.card.notes)


def test_the_data_command(cli):
    write_synthetic("cicids2017", Path("root"))
    out = cli("data", "--data", "root").out
    assert "cicids2017: synthetic data" in out
    assert "edge_iiotset: not found" in out
    assert out.count("checked on the layout only") == 2
