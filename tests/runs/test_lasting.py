"""A run loses no result and no file of a user's, however it ends."""

import os
import shutil
from pathlib import Path

import pytest

from fedbench import Results, load_model
from tests.tables import exports, flows, run

SMALL = {"variants.rf.model.trees": 5}
BROKEN = "class Broken:\n    def aggregate(self, weights, updates):\n        raise RuntimeError('no')\n"
SOUND = "class Broken:\n    def aggregate(self, weights, updates):\n        return updates[0].weights\n"


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_run_that_reproduces_everything_sets_nothing_aside(workspace, caplog):
    run(only=["majority"])
    run(only=["majority"], fresh=True)
    results = run(overrides=SMALL | {"seeds": [0, 1]}, only=["majority", "rf"])
    assert list(results.table().index) == ["majority", "rf"]
    assert not Path("out/earlier").exists()
    assert not caplog.text


@pytest.mark.parametrize(
    "change",
    [
        {"only": ["majority"]},
        {"data": flows(seed=1)},
        {"overrides": {"seeds": [1]}},
        {"overrides": {"rounds": 2}},
        {"plugin": BROKEN},
    ],
    ids=["fewer variants", "other data of the same name", "other seeds", "other settings", "a failure"],
)
def test_results_that_a_run_does_not_reproduce_are_set_aside_whole(workspace, caplog, change):
    study = {"variants": {"majority": {"model": {"kind": "majority"}, "strategy": {"kind": "central"}}}}
    study["variants"]["mine"] = {"strategy": {"kind": "mine.py:Broken"}}
    Path("mine.py").write_text(SOUND)
    run(study)
    before, options = contents("out"), dict(change)
    Path("mine.py").write_text(options.pop("plugin", SOUND))
    run(study, **options)
    assert contents("out/earlier/1") == before
    assert f"moved to {Path('out/earlier/1')}, because this run does not reproduce" in caplog.text
    assert len(load_model("out/earlier/1/runs/mine/0").predict(flows())) == 700


def test_each_set_of_earlier_results_gets_a_folder_of_its_own(workspace):
    for seed in range(3):
        run(overrides={"seeds": [seed]}, only=["majority"])
    assert [Results(path).manifest["seeds"] for path in ("out/earlier/1", "out/earlier/2", "out")] == [[0], [1], [2]]


@pytest.mark.parametrize("name", ["figures/mine.svg", "tables/a/b.txt", "runs/majority/0/alarms.csv", "summary.json"])
def test_a_users_file_among_the_outputs_is_kept(workspace, caplog, name):
    run(only=["majority"])
    Path("out", name).parent.mkdir(parents=True, exist_ok=True)
    Path("out", name).write_text("mine")
    run(only=["majority"])
    assert Path("out/earlier/1", name).read_text() == "mine"
    assert f"does not know {name} as its own" in caplog.text


def test_a_link_among_the_outputs_is_moved_and_never_followed(workspace):
    run(only=["majority"])
    Path("paper").mkdir()
    Path("paper/figure.svg").write_text("mine")
    Path("out/figures").symlink_to(workspace / "paper")
    run(only=["majority"])
    assert Path("out/earlier/1/figures").is_symlink()
    assert contents("paper") == {"figure.svg": b"mine"}


def test_a_folder_of_format_1_is_set_aside_since_it_lists_no_files(workspace):
    shutil.copytree(Path(__file__).parents[1] / "formats/1/run", "out")
    before = contents("out")
    run(only=["majority"])
    assert contents("out/earlier/1") == before


class Killed(BaseException):
    pass


@pytest.mark.parametrize("killed", [False, True], ids=["interrupted", "killed"])
def test_a_stop_at_any_step_leaves_the_old_results_or_the_new(workspace, monkeypatch, killed):
    from fedbench.results.folder import staged

    old, new = (contents(run(overrides={"seeds": [k]}, only=["majority"], out=f"seed{k}").folder) for k in (0, 1))
    outcomes = []
    for stop in range(1000):
        out, steps = Path(shutil.copytree("seed0", f"out{stop}")), iter(range(10**6))
        with monkeypatch.context() as patch:
            try:
                with staged(out) as staging:
                    shutil.copytree("seed1", staging, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
                    for name in ("rename", "replace", "rmdir", "unlink", "mkdir"):
                        patch.setattr(os, name, stopping(getattr(os, name), steps, stop, killed))
                break
            except Killed:
                pass
        seeds = Results(out).manifest["seeds"]
        now = {path: content for path, content in contents(out).items() if not path.startswith(".staging")}
        assert now == (old if seeds == [0] else new | {f"earlier/1/{path}": old[path] for path in old})
        outcomes.append(seeds[0])
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) > 1


def stopping(call, steps, stop, for_good):
    """A killed process takes no further step, whatever its `finally` says."""

    def stopped(*arguments, **options):
        step = next(steps)
        if step == stop or (for_good and step > stop):
            raise Killed
        return call(*arguments, **options)

    return stopped


def test_a_failed_report_gives_status_1_and_no_path_and_keeps_the_results(cli, csv, monkeypatch):
    def half(results):
        (results.folder / "figures").mkdir()
        raise ZeroDivisionError

    monkeypatch.setattr("fedbench.runs.execute.write_report", lambda r: (r.folder / "report.html").write_text("good"))
    run(data=csv, only=["majority"])
    monkeypatch.setattr("fedbench.runs.execute.write_report", half)
    done = cli(
        "run", "seeds=[0]", "--data", csv, "--label", "attack", "--only", "majority", "--out", "out", "--no-track"
    )
    assert done.status == 1
    assert "report.html" not in done.out + done.err
    assert not Path("out/figures").exists()
    assert Path("out/earlier/1/report.html").read_text() == "good"
    assert Results("out").table().at["majority", "rows"] == 140


def test_adding_gives_the_tables_of_one_run_and_trains_only_the_new(workspace, monkeypatch):
    changes = {"seeds": [0, 1], "claims": [{"says": "a gap", "terms": [[1, "fedavg_iid", "all", "auc"]], "above": 0}]}
    changes["decision.false_alarm_budget"] = 0.1
    run(overrides=changes, only=["majority", "dnn", "fedavg_iid"], out="together")
    run(overrides=changes, only=["majority", "dnn"])
    monkeypatch.setenv("FEDBENCH_CACHE", "empty")
    assert run(overrides=changes, only=["fedavg_iid"], add=True).trainings == 2
    added, together = contents("out"), contents("together")
    assert added.keys() == together.keys()
    assert {path for path in added if added[path] != together[path]} <= {"timings.csv", ".fedbench-results"}


def test_adding_a_variant_again_replaces_it_and_keeps_the_earlier_one(workspace):
    first = run(only=["dnn", "majority"]).table()
    results = run(overrides={"rounds": 1}, only=["dnn"], add=True)
    assert list(results.table().index) == ["majority", "dnn"]
    assert results.manifest["variants"]["dnn"]["settings"]["rounds"] == 1
    assert Results("out/earlier/1").table().equals(first)


@pytest.mark.report
def test_a_study_file_adds_to_a_folder_of_format_1(workspace):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", "sample")
    before = Path("sample/run/results.csv").read_text()
    study = {"data": {"task": "binary"}, "variants": {"mine": {"model": {"hidden": [3]}}}}
    results = run(study, data="sample/rows.csv", out="sample/run", add=True)
    assert Path("sample/run/results.csv").read_text().startswith(before)
    assert (results.manifest["name"], list(results.table().index)[-2:]) == ("sample", ["autoencoder", "mine"])
    assert "The forest beats chance" in Path("sample/run/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": flows(seed=1)}, "from other data"),
        ({"label": "proto", "normal": "tcp"}, "its label is 'attack'"),
        ({"overrides": {"seeds": [0, 1]}}, r"it ran with seeds=\[0\]"),
        ({"overrides": {"data.max_rows": 300}}, "dnn would be tested on other rows"),
        ({"normal": "dos"}, "another class is normal|other rows"),
        ({"out": "elsewhere"}, "no results in 'elsewhere'"),
    ],
)
def test_results_that_cannot_be_compared_are_not_added(workspace, change, message):
    run(only=["majority"])
    before = contents("out")
    with pytest.raises(ValueError, match=message):
        run(only=["dnn"], add=True, **change)
    assert contents("out") == before


def test_a_users_file_that_adding_carried_along_is_still_kept(workspace):
    run(only=["majority"])
    Path("out/runs/majority/0/summary.json").write_text("mine")
    run(only=["dnn"], add=True)
    run(only=["majority", "dnn"])
    assert Path("out/earlier/1/runs/majority/0/summary.json").read_text() == "mine"


def test_adding_takes_held_out_sites_but_no_other_attribution_scope(workspace):
    exports(Path("sites"), rows=300)
    variants = {"a": {"strategy": {"kind": "central"}}, "b": {}}
    study, options = {"partition": {"kind": "file"}, "variants": variants}, {"data": "sites"}
    folds = {"partition.clients": None, "data.split": "site"}
    run(study, folds, only=["a"], **options)
    assert list(run(study, folds, only=["b"], add=True, **options).table().index) == ["a", "b"]
    explained = {"partition.clients": None, "attribution": {"variants": ["a", "b"], "scope": "client:north"}}
    explained["model.kind"] = "logistic"  # for a network, shap would compile for ten seconds
    run(study, explained, only=["a"], **options)
    with pytest.raises(ValueError, match="attribution has another scope"):
        run(study, explained | {"attribution.scope": "client:south"}, only=["b"], add=True, **options)


def test_opening_a_folder_moves_nothing_outside_it(workspace):
    run(only=["majority"])
    Path("mine.txt").write_text("mine")
    for step in ("ready", "old"):
        Path("out/.staging", step).mkdir(parents=True)
    Path("out/.staging/plan.json").write_text('{"replaced": ["../mine.txt"], "reason": null}')
    Results("out")
    assert Path("mine.txt").read_text() == "mine"


def test_adding_to_a_papers_study_renews_its_departures(workspace):
    changes = {"partition.clients": None, "rounds": 1}
    run("intrusion", changes, only=["majority"])
    departures = run("intrusion", changes, only=["sync_k10_iid"], add=True).manifest["paper"]["departures"]
    assert departures[-1].startswith("Not run: ")
    assert not {"majority", "sync_k10_iid"} & set(departures[-1].removeprefix("Not run: ").rstrip(".").split(", "))
