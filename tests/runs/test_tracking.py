import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Results
from fedbench.runs.tracking.entries import safe_name
from fedbench.runs.tracking.publish import publish
from fedbench.runs.tracking.store import open_store
from tests.tables import flows, predictions, run

ODD = "Web Attack – XSS (50%)"
ROWS = flows({"normal": 200, ODD: 100, "dos": 100})


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr("fedbench.runs.execute.write_report", lambda results: None)
        run(overrides={"seeds": [0, 1]}, data=ROWS, only=["fedavg_iid", "local_skewed"], track=True)
    return folder


@pytest.fixture
def moved(published, workspace):
    """The published project, in another folder."""
    shutil.copytree(published, workspace, dirs_exist_ok=True)
    return Results("out")


def tracked():
    with open_store() as store:
        experiment = store.client.get_experiment_by_name("compare on dataframe").experiment_id
        runs = list(store.runs(experiment))
    assert len({each.info.run_name for each in runs}) == len(runs)
    return store.client, {each.info.run_name: each for each in runs}


def test_a_variant_is_a_parent_of_its_seeds(moved):
    client, runs = tracked()
    parent, child = runs["fedavg_iid"], runs["fedavg_iid seed 1"]
    assert len(runs) == 6
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert child.data.tags["data_hash"] == moved.manifest["variants"]["fedavg_iid"]["data"]["digest"]
    assert (child.data.params["train.lr"], child.data.params["seed"]) == ("0.001", "1")
    assert parent.data.metrics["ece"] == pytest.approx(moved.table().at["fedavg_iid", "ece"])
    assert parent.data.metrics["std/ece"] == pytest.approx(moved.table(statistic="std").at["fedavg_iid", "ece"])
    assert parent.data.metrics["class/Web Attack - XSS _50___" + safe_name(ODD.replace("–", "-"))[-4:] + "/rows"] == 20
    curve = client.get_metric_history(child.info.run_id, "round/test/accuracy")
    expected = moved.rounds.query("variant == 'fedavg_iid' and seed == 1 and part == 'test' and metric == 'accuracy'")
    assert sorted((point.step, point.value) for point in curve) == list(
        zip(expected["round"], expected["value"], strict=True)
    )


@pytest.mark.parametrize(("variant", "client"), [("fedavg_iid", None), ("local_skewed", "own")])
def test_the_model_scores_raw_rows_after_a_move(moved, variant, client):
    import mlflow.pyfunc

    saved = predictions(moved, variant)
    if client:
        client = saved["client"].mode()[0]
        saved = saved[saved["client"] == client]
    artifacts = Path(tracked()[1][f"{variant} seed 0"].info.artifact_uri)
    assert artifacts.is_relative_to(Path.cwd())
    model = mlflow.pyfunc.load_model(str(artifacts / "model"), model_config={"client": client})
    scored = model.predict(ROWS.loc[saved["row"], ROWS.columns[::-1]])
    assert scored["predicted"].tolist() == saved["predicted"].tolist()
    np.testing.assert_allclose(scored.filter(like="p_"), saved.filter(like="p_"), atol=1e-12)


def test_publishing_restores_what_is_lost_and_duplicates_nothing(moved):
    assert publish(moved) == 0
    client, runs = tracked()
    client.update_run(runs["fedavg_iid seed 0"].info.run_id, status="RUNNING")  # as a kill leaves it
    assert publish(moved) == 1
    shutil.rmtree("mlruns")
    assert publish(moved) == 6
    assert {each.info.status for each in tracked()[1].values()} == {"FINISHED"}


def test_a_broken_store_loses_no_result(workspace, monkeypatch, caplog):
    Path("other.db").write_text("This is not a database, though it is named like one." * 20)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/other.db")
    monkeypatch.setattr("mlflow.store.db.utils.MAX_RETRY_COUNT", 1)
    run(only=["majority"], track=True)
    assert "MLflow did not take them" in caplog.text
    assert len(pd.read_csv("out/results.csv")) > 0


def test_unlike_names_stay_unlike():
    assert safe_name("dos") == "dos"
    assert len({safe_name(name) for name in ["a(b", "a%b", "a_b", "a/b"]}) == 4
