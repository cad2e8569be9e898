"""A program written against e7a96b7 keeps working. The files here record that commit: never regenerate them."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import fedbench
from fedbench.runs.tracking.publish import publish
from fedbench.runs.tracking.store import open_store
from tests.released.surface import surface
from tests.tables import predictions

HERE = Path(__file__).parent
SAMPLE = HERE.parent / "formats" / "1"


@pytest.fixture(scope="module")
def pairs():
    """For each part of the surface: every released entry's name, its value then, and its value now."""
    now, found = surface(), {}
    for part, name, then in map(json.loads, (HERE / "surface.jsonl").read_text().splitlines()):
        found.setdefault(part, []).append((name, then, now[part][name]))
    return found


def takes_the_same_calls(then, now):
    return now[: len(then)] == then and all(default is not None for _, _, default in now[len(then) :])


def test_public_names_keep_their_signatures(pairs):
    for name, then, now in pairs["names"]:
        assert takes_the_same_calls(then["call"], now["call"]), name
        for member, parameters in then["members"].items():
            assert takes_the_same_calls(parameters or [], now["members"][member] or []), (name, member)


def test_commands_keep_their_arguments_and_flags(pairs):
    for name, then, now in pairs["commands"]:
        assert now["arguments"][: len(then["arguments"])] == then["arguments"], name
        assert now["flags"].items() >= then["flags"].items(), name


def test_study_keys_keep_their_defaults(pairs):
    for key, then, now in pairs["header"] + pairs["defaults"]:
        assert now == then, key
    for section, then, now in pairs["kinds"]:
        for kind, keys in then.items():
            assert now[kind].items() >= keys.items(), (section, kind)


def test_built_in_variants_keep_their_meaning(pairs):
    """A key that a kind of model has gained since must stand at its default."""
    ((released, current),) = [(then, now) for section, then, now in pairs["kinds"] if section == "model"]
    gained = {kind: {f"model.{k}": v for k, v in current[kind].items() if k not in released[kind]} for kind in released}
    for study, then, now in pairs["studies"]:
        for name, keys in then.items():
            assert now[name] == keys | gained[keys.get("model.kind", "mlp")], (study, name)


def test_every_form_of_plug_in_gives_its_released_result(workspace):
    results = fedbench.run(HERE / "plugins.yaml", data=SAMPLE / "rows.csv", out="out", jobs=1, track=False)
    expected = pd.read_csv(HERE / "plugins.csv", index_col="variant")
    # Processors round float32 products differently.
    pd.testing.assert_frame_equal(results.table()[expected.columns], expected, rtol=1e-4, check_names=False)


def test_an_mlflow_store_keeps_its_runs_and_models(workspace):
    with tarfile.open(HERE / "tracked.tar.xz") as archive:
        archive.extractall(filter="data")
    results = fedbench.Results("run")
    assert [publish(results), publish(results)] == [0, 0]
    with open_store() as store:
        runs = {run.info.run_name: run for run in store.runs(store.experiment("sample on rows"))}
        assert not list(store.models(store.experiment("sample on rows")))
        (experiment,) = [each for each in store.experiments() if each.name.startswith("sample")]
    assert f"{runs['trees seed 0'].info.run_id}/artifacts/model?" in experiment.tags["mlflow.note.content"]
    assert sorted(runs) == ["network", "network seed 0", "trees", "trees seed 0"]
    assert runs["trees"].data.metrics["auc"] == results.table().at["trees", "auc"]

    import mlflow.pyfunc

    saved = predictions(results, "trees")
    model = mlflow.pyfunc.load_model(f"{runs['trees seed 0'].info.artifact_uri}/model")
    scored = model.predict(pd.read_csv(SAMPLE / "rows.csv")).loc[saved["row"]]
    assert scored["p_attack"].tolist() == pytest.approx(saved["p_attack"].tolist())


def test_a_rerun_adds_nothing_to_the_released_store(workspace):
    with tarfile.open(HERE / "tracked.tar.xz") as archive:
        archive.extractall(filter="data")
    options = {"data": SAMPLE / "rows.csv", "only": ["trees"], "out": "again", "jobs": 1, "track": False}
    assert publish(fedbench.run(SAMPLE / "study.yaml", **options)) == 0


def test_a_search_goes_on_from_its_stored_trials(cli):
    shutil.copytree(SAMPLE, ".", dirs_exist_ok=True)
    search, trials = fedbench.Results("tuned").manifest["tuning"]["search"], pd.read_csv("tuned/trials.csv")
    options = "--data rows.csv --out tuned --trials 3 --jobs 1 --no-track"
    assert cli("tune", "study.yaml", *options.split()).status == 0
    assert fedbench.Results("tuned").manifest["tuning"]["search"] == search
    pd.testing.assert_frame_equal(pd.read_csv("tuned/trials.csv")[:-1], trials)
