"""Real servers: MLflow's tracking server, its UI as `make ui` starts it, and a served model."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Results, load_model
from fedbench.runs.tracking import ui
from fedbench.runs.tracking.model_files import write_model
from fedbench.runs.tracking.publish import publish
from fedbench.runs.tracking.store import QUIET, open_store
from tests.mlflow_servers import free_port, request, serving

SAMPLE = Path(__file__).parents[1] / "formats" / "2"
ROWS = pd.DataFrame(
    {"size": [40, 59, 900], "rate": [-1.5, None, 2], "noise": [0, 1, None], "proto": ["udp", "tcp", None]}
)


def test_a_server_takes_results_and_gives_models_back(workspace, monkeypatch, capsys):
    import mlflow.pyfunc

    port, results = free_port(), Results(SAMPLE / "run")
    Path("server").mkdir()
    # `make ui` is `mlflow server` under its other name.
    with serving(port, "fedbench.runs.tracking.ui", port, cwd="server", stdout=subprocess.PIPE) as server:
        assert "No runs yet" in server.stdout.readline() + server.stdout.readline()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert [publish(results), publish(results)] == [12, 0]
        with open_store() as store:
            experiment = store.experiment("sample on rows")
            runs = {run.info.run_name: run for run in store.runs(experiment)}
            assert len(list(store.models(experiment))) == 6
        assert runs["rf"].data.metrics["auc"] == results.table().at["rf", "auc"]
        model = mlflow.pyfunc.load_model(f"runs:/{runs['dnn seed 0'].info.run_id}/model")
        pd.testing.assert_frame_equal(model.predict(ROWS), load_model(SAMPLE / "run/runs/dnn/0").predict(ROWS))
        ui.main()
    link = f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    assert link in capsys.readouterr().out
    assert not [*Path().glob("mlflow.db"), *Path().rglob("mlruns/**/MLmodel")]


def test_the_ui_names_a_port_that_is_taken(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="make ui PORT="):
        ui.main(str(taken.getsockname()[1]))


def test_a_served_model_takes_every_json_form_and_a_client(workspace):
    folder, port = SAMPLE / "run/runs/network/0", free_port()
    write_model(folder / "model", workspace / "model", "run", "m-1")
    records = json.loads(ROWS.to_json(orient="records"))
    columns = {name: [row[name] for row in records] for name in ROWS}
    lists = [list(row.values()) for row in records]
    bodies = [
        {"dataframe_split": {"columns": list(ROWS), "data": lists}},
        {"dataframe_records": [{key: value for key, value in row.items() if value is not None} for row in records]},
        {"instances": records},
        {"instances": lists},
        {"inputs": columns},
        {"inputs": records},
        {"inputs": lists},
    ]
    single = [{"inputs": records[0]}, {"inputs": lists[0]}, {"instances": lists[:1]}]
    options = ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    with serving(port, "mlflow", "models", "serve", "--model-uri", "model", *options):
        for client in ("C1", "C2"):
            expected = load_model(folder).predict(ROWS, client)
            for body in bodies + single:
                status, answer = request(port, "/invocations", json.dumps(body | {"params": {"client": client}}))
                assert status == 200, (body, answer)
                scored = pd.DataFrame(json.loads(answer)["predictions"])
                pd.testing.assert_frame_equal(scored, expected[: 1 if body in single else 3], obj=str(body))
        status, answer = request(port, "/invocations", json.dumps(bodies[0]))
    assert status == 400
    assert "name one with the parameter `client`" in json.loads(answer)["message"]


# Scores as if only the model's requirements were installed.
ALONE = """
import json, sys
from importlib.metadata import packages_distributions

sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
import mlflow.pyfunc, pandas

before = set(sys.modules)
scored = mlflow.pyfunc.load_model("model").predict(pandas.read_json("rows.json"))
homes = packages_distributions()
used = {home for name in set(sys.modules) - before if "." not in name for home in homes.get(name, [])}
print(json.dumps([sys.modules["fedbench"].__file__, sorted(used), scored["p_attack"].tolist()]))
"""


def test_a_model_scores_with_its_own_code_and_stated_requirements(workspace):
    folder = SAMPLE / "run/runs/rf/0"
    write_model(folder / "model", workspace / "model", "run", "m-1")
    ROWS.to_json("rows.json")
    environment = QUIET | {"HOME": str(workspace)}
    code, used, scores = json.loads(subprocess.check_output([sys.executable, "-c", ALONE], env=environment))
    assert Path(code).resolve().is_relative_to(workspace / "model")
    assert scores == load_model(folder).predict(ROWS)["p_attack"].tolist()
    stated = re.findall("(.*)==", Path("model/requirements.txt").read_text())
    assert set(map(_name, used)) - {"fedbench-ids"} <= _with_dependencies(stated)
    for name in ("requirements.txt", "conda.yaml", "python_env.yaml"):
        assert not re.search("fedbench|torch", Path("model", name).read_text())


def test_a_torch_module_states_what_its_file_imports(workspace):
    shutil.copytree(SAMPLE / "run/runs/dnn/0/model", "saved")
    source = b"import os, optuna.samplers\nfrom fedbench import Strategy\nfrom torch import nn\n"
    np.savez("saved/0.npz", source=np.frombuffer(source, np.uint8))
    write_model(Path("saved"), workspace / "model", "run", "m-1")
    stated = dict(re.findall("(.*)==(.*)", Path("model/requirements.txt").read_text()))
    assert {"torch", "optuna"} <= stated.keys()
    assert not re.search(r"fedbench|\+", str(stated))


def _name(distribution):
    return re.sub("[_.]", "-", distribution.lower())


def _with_dependencies(names):
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    found = list(map(_name, names))
    for name in found:  # grows as it is read
        needed = [each for each in map(Requirement, requires(name) or []) if not each.marker or each.marker.evaluate()]
        found += {_name(each.name) for each in needed} - set(found)
    return set(found)
