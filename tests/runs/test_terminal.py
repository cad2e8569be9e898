"""What a command says while it runs, and when it ends."""

import tomllib
from pathlib import Path

import pytest

from fedbench import Results, Study
from fedbench.cli.progress import time_left
from fedbench.core.errors import suggest
from fedbench.report.answer import answer
from fedbench.runs.execute import Options, run_study
from fedbench.runs.progress import Forecast, Progress
from tests.tables import flows


def test_first_seeds_run_first_and_each_is_named_before_it_is_scored(workspace):
    seen = []

    class Watcher(Progress):
        def running(self, runs):
            seen.extend(("running", run.variant, run.seed) for run in runs)

        def scored(self, run, metrics):
            seen.append(("scored", run.variant, run.seed))

    study = Study.load("compare", {"rounds": 1, "seeds": [7, 2], "data.label": "attack"}, ["majority", "dnn"])
    run_study(study, Options(flows(), Path("out"), jobs=1, track=False, progress=Watcher()))
    first = [(event, variant, 7) for variant in ("majority", "dnn") for event in ("running", "scored")]
    assert seen == [*first, ("running", "majority", 2), ("running", "dnn", 2)]


def test_a_run_prints_rows_as_they_end_and_closes_with_the_answer_and_the_path(cli, csv):
    options = ("--data", csv, "--label", "attack", "--only", "majority,dnn", "--out", "out", "--jobs", 1, "--no-track")
    lines = cli("run", "rounds=1", "seeds=[0,1]", *options).out.splitlines()
    assert lines[0].startswith(f"Finished majority, seed 0: accuracy {400 / 700:.3f}, ")
    assert lines[1].startswith("Finished dnn, seed 0: ")
    assert lines[-2:] == [answer(Results("out")), f"Report: {Path('out/report.html')}"]


def test_the_time_left_weighs_each_variant_by_its_own_time(monkeypatch):
    monkeypatch.setattr("fedbench.runs.progress.AROUND_TRAINING", 0)
    forecast = Forecast(["quick", "slow"] * 3 + ["new"])
    forecast.add("quick", 2)
    forecast.add("slow", 58)
    assert forecast.seconds_left(elapsed=30) == (2 * 2 + 2 * 58 + 30) / 2  # two workers did 60 s of work in 30
    assert [time_left(s) for s in (20, 400, 9000)] == ["under a minute left", "about 7 min left", "about 2.5 h left"]


def test_studies_and_version(cli):
    root = Path(__file__).parents[2]
    lines = cli("studies").out.splitlines()
    assert [line.split()[0] for line in lines] == sorted(path.stem for path in root.glob("fedbench/studies/*.yaml"))
    assert "sites        Should these sites federate?" in lines
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert (cli("--version").status, cli("--version").out) == (0, f"fedbench {version}\n")


@pytest.mark.parametrize(
    ("name", "known", "offered"),
    [
        ("train.patience", ["train.lr", "train.batch_size"], None),
        ("partition.beta", ["partition.kind", "partition.alpha"], None),
        ("class", ["flags", "bytes"], None),
        ("label", ["level", "table"], None),
        ("train.batch", ["train.lr", "train.batch_size"], "train.batch_size"),
        ("LABEL", ["level", "label"], "label"),
        ("atack", ["ack", "attack"], "attack"),
    ],
)
def test_a_name_is_offered_only_when_it_is_close(name, known, offered):
    assert suggest(name, known) == (f"Did you mean '{offered}'?" if offered else f"Choose from: {', '.join(known)}.")
