import gc
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from fedbench.report.write import write_report
from tests.tables import flows

gc.set_threshold(100_000)  # at the default of 700, collecting takes a tenth of the suite's time
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

REAL_DATA = Path(os.environ.get("FEDBENCH_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()


def pytest_collection_finish():
    """What is imported by now stays, so Python's collector need not walk it again and again, nor at the end."""
    gc.freeze()


def pytest_unconfigure():
    gc.freeze()


@pytest.fixture
def workspace(tmp_path, monkeypatch, request):
    """An empty working folder with a cache of its own. Figures are slow, so only marked tests get a report."""
    if not request.node.get_closest_marker("report"):
        monkeypatch.setattr("fedbench.runs.execute.write_report", lambda results: None)
    else:  # so that its faults show
        monkeypatch.setattr("fedbench.runs.execute.try_to_report", lambda results, _: write_report(results))
        monkeypatch.setattr("fedbench.runs.tuning.tune.try_to_report", lambda results, _: write_report(results))
    monkeypatch.chdir(tmp_path)
    for name in ("FEDBENCH_CACHE", "MLFLOW_TRACKING_URI", "DVC_ROOT"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def csv(workspace):
    flows().to_csv("flows.csv", index=False)
    return "flows.csv"


@pytest.fixture
def cli(workspace, monkeypatch, capsys):
    """Runs `fedbench ARGUMENTS` in this process."""
    from fedbench.cli import main

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["fedbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return call


@pytest.fixture
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the real data sets are absent: set FEDBENCH_DATA to their root")
    return REAL_DATA
