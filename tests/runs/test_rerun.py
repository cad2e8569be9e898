"""A results folder runs and draws again from what it holds."""

import shutil
from pathlib import Path

import pytest

from fedbench import Results, Study
from fedbench.results.rerun import stored_study
from tests.tables import exports, flows, run

QUIET = ("--jobs", 1, "--no-track")
PLUGINS = """
import numpy as np

class Half:
    def aggregate(self, weights, updates):
        return weights + updates[0].delta / 2
"""


def test_a_folder_runs_again_elsewhere_without_its_study_or_plugin_files(cli, csv):
    Path("mine.py").write_text(PLUGINS)
    claim = {"says": "The forest beats chance", "terms": [[1, "rf", "all", "auc"]], "above": 0.5}
    changes = {"variants.mine.strategy.kind": "mine.py:Half", "claims": [claim]}
    run(overrides=changes, data=csv, only=["majority", "mine"])
    Path("mine.py").write_text("raise SystemError")
    Path("out").rename("mailed")
    done = cli("run", "mailed", "--data", csv, "--out", "again", *QUIET)
    assert (done.status, "0 of 2 trainings came from the cache" in done.out) == (0, True)
    assert f"The numbers match mailed: all {len(Results('mailed').metrics):,} values" in done.out
    for name in ("results.csv", "rounds.csv", "claims.csv"):
        assert Path("again", name).read_bytes() == Path("mailed", name).read_bytes()
    assert [path.read_text() for path in Path("again/plugins").rglob("*.py")] == [PLUGINS]


def test_other_numbers_are_said_with_an_example_even_when_they_replace_the_folder(cli, csv):
    before = run(data=csv, only=["majority", "dnn"]).table()
    flows(seed=1).to_csv(csv, index=False)
    done = cli("run", "out", "--data", csv, "--only", "dnn", "--out", "out", *QUIET)
    was, now = before.at["dnn", "accuracy"], Results("out").table().at["dnn", "accuracy"]
    assert f"in dnn. For dnn, seed 0, accuracy (all) was {was:.10g} and is now {now:.10g}. The data is not" in done.out
    assert Results("out/earlier/1").table().equals(before)


def test_a_rerun_takes_changes_to_keys_that_its_variants_share(workspace):
    results = run(only=["dnn", "fedavg_iid"])
    study = stored_study(results, ["rounds=7", "data.decimal=,"], label="other")
    for settings in study.variants.values():
        assert (settings.rounds, settings.data.decimal, settings.data.label) == (7, ",", "other")
    assert stored_study(results, ["partition.clients=2"], only=["fedavg_iid"]).variants["fedavg_iid"].partition == {
        "kind": "iid",
        "clients": 2,
    }


@pytest.mark.parametrize("name", ["calibration", "routing", "sites", "privacy"])
def test_every_setting_of_a_built_in_study_comes_back(workspace, name):
    study, results = Study.load(name), run(only=["majority"])
    results.manifest |= study.header.model_dump(mode="json") | {"paper": study.header.paper and {"name": name}}
    results.manifest["variants"] = {
        variant: {"settings": settings.model_dump(mode="json"), "plugins": {}}
        for variant, settings in study.variants.items()
    }
    assert stored_study(results) == study


def test_the_split_by_site_comes_back_though_no_variant_that_ran_had_sites(cli):
    exports(Path("sites"), rows=300)
    study = {"variants": {"pooled": {"strategy": {"kind": "central"}}, "real": {"partition": {"kind": "file"}}}}
    run(study, {"partition.clients": None}, data="sites", only=["pooled"])
    assert "The numbers match" in cli("run", "out", "--data", "sites", "--out", "again", *QUIET).out


def test_a_folder_of_format_1_runs_again(cli):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", "sample")
    done = cli("run", "sample/run", "--data", "sample/rows.csv", "--only", "rf,trees", *QUIET)
    assert "The numbers match sample/run" in done.out
    assert list(Results("results/sample-rerun/rows").table().index) == ["rf", "trees"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["out"], "Give --data the file or folder of 'flows'"),
        (["out", "--data", "flows.csv", "--only", "rf"], "out does not hold 'rf'"),
        (["out/runs"], "holds no results"),
    ],
)
def test_a_rerun_that_cannot_be_one_is_refused(cli, csv, words, message):
    run(data=csv, only=["majority"])
    done = cli("run", *words, *QUIET)
    assert (done.status, message in done.err) == (2, True)


def test_report_draws_again_and_keeps_a_users_figure(cli, monkeypatch):
    run(only=["majority"])
    results = Path("out/results.csv").read_bytes()
    Path("out/figures").mkdir()
    Path("out/figures/mine.svg").write_text("mine")
    done = cli("report", "out")
    assert (done.status, done.out.splitlines()[-1]) == (0, f"Report: {Path('out/report.html')}")
    assert Path("out/earlier/1/figures/mine.svg").read_text() == "mine"
    page = Path("out/report.html").read_bytes()
    monkeypatch.setattr("fedbench.report.page._html", lambda *arguments: 1 / 0)
    done = cli("report", "out")
    assert (done.status, done.out) == (1, "")
    assert (Path("out/report.html").read_bytes(), Path("out/results.csv").read_bytes()) == (page, results)
    monkeypatch.setattr("fedbench.report.page._html", lambda *arguments: "another page")
    assert cli("report", "out").status == 0  # the last report counts as fedbench's own
    assert not Path("out/earlier/2").exists()
    assert cli("report", "absent").status == 2
    assert not Path("absent").exists()
