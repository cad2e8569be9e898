"""Real servers: MLflow's tracking server, its UI as `make ui` starts it, and a served model."""

import json
import re
import shutil
import socket
import subprocess
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fedbench import Results, load_model
from fedbench.runs.tracking import ui
from fedbench.runs.tracking.model_files import write_model
from fedbench.runs.tracking.publish import publish
from fedbench.runs.tracking.store import open_store
from tests.mlflow_servers import free_port, request, serving

SAMPLE = Path(__file__).parents[1] / "formats" / "2"
ROWS = pd.DataFrame(
    {"size": [40, 59, 900], "rate": [-1.5, None, 2], "noise": [0, 1, None], "proto": ["udp", "tcp", None]}
)


def test_a_server_takes_results_and_gives_models_back(workspace, monkeypatch, capsys):
    import mlflow.pyfunc

    port, results = free_port(), Results(SAMPLE / "run")
    results.manifest["variants"] = {"dnn": results.manifest["variants"]["dnn"]}
    Path("server").mkdir()
    # `make ui` is `mlflow server` under its other name.
    with serving(port, "fedbench.runs.tracking.ui", port, cwd="server", stdout=subprocess.PIPE) as server:
        assert "No runs yet" in server.stdout.readline() + server.stdout.readline()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert [publish(results), publish(results)] == [2, 0]
        with open_store() as store:
            experiment = store.experiment("sample on rows")
            runs = {run.info.run_name: run for run in store.runs(experiment)}
            assert len(list(store.models(experiment))) == 1
        assert runs["dnn"].data.metrics["auc"] == results.table().at["dnn", "auc"]
        model = mlflow.pyfunc.load_model(f"runs:/{runs['dnn seed 0'].info.run_id}/model")
        pd.testing.assert_frame_equal(model.predict(ROWS), load_model(SAMPLE / "run/runs/dnn/0").predict(ROWS))
        ui.main()
    link = f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    assert link in capsys.readouterr().out
    assert not [*Path().glob("mlflow.db"), *Path().rglob("mlruns/**/MLmodel")]


def test_the_ui_names_a_port_that_is_taken(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="make ui PORT="):
        ui.main(str(taken.getsockname()[1]))


# Makes a Python find only the modules that it would have after installing the model's requirements.
BARE = """
import sys
from importlib.machinery import PathFinder

class Bare(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in {unstated}:
            path = [entry for entry in sys.path if entry.endswith("fedbench.zip")]
        return super().find_spec(name, path, target)

sys.meta_path[:] = [*(finder for finder in sys.meta_path if "_frozen_importlib." in repr(finder)), Bare]
"""


def test_a_model_is_served_with_its_requirements_alone_in_every_json_form(workspace):
    folder, port = SAMPLE / "run/runs/network/0", free_port()
    write_model(folder / "model", workspace / "model", "run", "m-1")
    for name in ("requirements.txt", "conda.yaml", "python_env.yaml"):
        assert not re.search("fedbench|torch", Path("model", name).read_text())
    unstated = {"fedbench", *unstated_modules(Path("model/requirements.txt").read_text())}
    Path("sitecustomize.py").write_text(BARE.format(unstated=unstated))
    records = json.loads(ROWS.to_json(orient="records"))
    columns = {name: [row[name] for row in records] for name in ROWS}
    lists = [list(row.values()) for row in records]
    bodies = [
        {"dataframe_split": {"columns": list(ROWS), "data": lists}},
        {"dataframe_records": [{key: value for key, value in row.items() if value is not None} for row in records]},
        {"instances": records},
        {"inputs": columns},
        {"inputs": records},
    ]
    single = [{"inputs": records[0]}, {"instances": records[:1]}]
    options = ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    with serving(port, "mlflow", "models", "serve", "--model-uri", "model", *options, path=workspace):
        for client in ("C1", "C2"):
            expected = load_model(folder).predict(ROWS, client)
            for body in bodies + single:
                status, answer = request(port, "/invocations", json.dumps(body | {"params": {"client": client}}))
                assert status == 200, (body, answer)
                scored = pd.DataFrame(json.loads(answer)["predictions"])
                pd.testing.assert_frame_equal(scored, expected[: 1 if body in single else 3], obj=str(body))
        for inputs, refusal in [(str(SAMPLE / "rows.csv"), "Give rows"), (lists, "needs columns")]:
            assert (
                refusal in request(port, "/invocations", json.dumps({"inputs": inputs, "params": {"client": "C1"}}))[1]
            )
        status, answer = request(port, "/invocations", json.dumps(bodies[0]))
    assert status == 400
    assert "name one with the parameter `client`" in json.loads(answer)["message"]


def test_a_torch_module_states_what_its_file_imports(workspace):
    shutil.copytree(SAMPLE / "run/runs/dnn/0/model", "saved")
    source = b"import os, optuna.samplers\nfrom fedbench import Strategy\nfrom torch import nn\n"
    np.savez("saved/0.npz", source=np.frombuffer(source, np.uint8))
    write_model(Path("saved"), workspace / "model", "run", "m-1")
    stated = dict(re.findall("(.*)==(.*)", Path("model/requirements.txt").read_text()))
    assert {"torch", "optuna"} <= stated.keys()
    assert not re.search(r"fedbench|\+", str(stated))


def unstated_modules(requirements):
    """The installed modules that neither a requirement nor its dependencies provide."""
    stated = [canonicalize_name(Requirement(line).name) for line in requirements.splitlines()]
    for name in stated:  # grows as it is read
        needed = [each for each in map(Requirement, requires(name) or []) if not each.marker or each.marker.evaluate()]
        stated += {canonicalize_name(each.name) for each in needed} - set(stated)
    homes = packages_distributions()
    return [module for module in homes if set(map(canonicalize_name, homes[module])).isdisjoint(stated)]
