"""The project's own `dvc.yaml`, run in a copy with one tiny study."""

import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PARAMS = """
data: data/synthetic
scale: quick
studies:
  compare: {quick: {seeds: [0], only: [majority], data: {max_rows: 2000}}}
"""


@pytest.fixture
def project(workspace, monkeypatch):
    """A download without .git, whose `python3` is this one."""
    for name in ("fedbench", "scripts"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("*.pyc.*", "*.tmp.*"))
    Path(".dvc").mkdir()
    for name in ("dvc.yaml", ".dvcignore", ".dvc/config", "requirements.lock"):
        shutil.copy(ROOT / name, name)
    Path(".dvc/config.local").write_text("[core]\nno_scm = true\n")
    Path("params.yaml").write_text(PARAMS)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(workspace / "site"))


def test_dvc_repro_runs_a_study_and_then_watches_the_code_and_the_lock(project):
    from dvc.cli import main
    from dvc.repo import Repo

    def stale():
        with Repo() as repo:
            assert (repo.config["core"]["analytics"], repo.config["core"]["check_update"]) == (False, False)
            return set(repo.status()) - {"publish"}

    assert stale() == {"data", "study@compare"}
    assert main(["repro"]) == 0
    assert json.loads(Path("pipeline/compare.json").read_text())["majority"]["auc"] == 0.5
    with sqlite3.connect("mlflow.db") as db:
        assert db.execute("SELECT status FROM runs WHERE name = 'majority'").fetchall() == [("FINISHED",)]

    Path("fedbench/models/__pycache__").mkdir(exist_ok=True)
    Path("fedbench/models/__pycache__/compiled.nbi").write_text("numba's")
    assert stale() == set()
    for path in map(Path, ("fedbench/core/seeds.py", "requirements.lock", "scripts/stage")):
        before = path.read_bytes()
        path.write_bytes(before + b"\n")
        assert stale() == {"data", "study@compare"}, path
        path.write_bytes(before)
