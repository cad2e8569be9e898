"""Whole studies over TLS on loopback: the results, what crosses, and each fault."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedbench
from fedbench.consortium import wire
from fedbench.consortium.kits import Kit, write_kits
from fedbench.consortium.network import Hub
from fedbench.consortium.policy import write_policies
from fedbench.core.errors import InputError
from fedbench.federation.messages import Reply
from fedbench.report.context import Report
from fedbench.report.site_lines import site_lines
from tests.consortium.parties import MARKER, NAMES, SMALL, Parties
from tests.tables import doc_files

pytestmark = pytest.mark.filterwarnings("ignore:ssl_context is deprecated")
TREES = {"model": {"kind": "random_trees", "trees": 3, "depth": 3}, "strategy": {"kind": "histogram"}}
SHORT = {"variants.private_trees.model.trees": 3, "variants.private_trees.privacy.epsilon": 2}
FEDAVG = {"seeds": [0], "rounds": 2}


@pytest.fixture
def parties(workspace):
    with Parties() as started:
        yield started


def set_policy(name, **keys):
    Path("kits", name, "policy.yaml").write_text(json.dumps(keys))


def model_of(folder, variant):
    return dict(np.load(Path(folder, "runs", variant, "0", "model", "0.npz")))


@pytest.mark.report
def test_a_real_run_equals_the_simulation_and_no_cell_crosses(parties):
    parties.join()
    real = parties.run()
    assert [parties.ending(name) for name in NAMES] == [None] * 3 and not real.failures
    keys = SMALL | {"data.protocol": "federated", "privacy.secure_sum": True}
    only = list(real.manifest["variants"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fedbench.runs.execute.try_to_report", lambda *_: None)
        simulated = fedbench.run("sites", keys, data="exports", label="attack", only=only, jobs=1, track=False)
    assert only == ["alone", "alone_trees", "federated", "federated_refit", "federated_trees"]
    for variant in only[2:]:
        np.testing.assert_equal(model_of(real.folder, variant), model_of(simulated.folder, variant))
    both = real.metrics.merge(simulated.metrics, on=["variant", "seed", "scope", "metric"])
    counts = both[both["scope"].str.startswith("site:") | both["metric"].isin(["bytes_up", "round_trips"])]
    assert len(counts) > 150 and counts["value_x"].equals(counts["value_y"])
    assert site_lines(Report(real)) == site_lines(Report(simulated))
    assert "Left out pooled" in (real.folder / "report.html").read_text()

    files = [path for folder in ("coordinator", ".fedbench") for path in Path(folder).rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix == ".parquet" or path.name == "thresholds.csv"]
    for content in [*parties.crossed, *map(Path.read_bytes, files), "".join(parties.said).encode()]:
        assert not any(MARKER.encode(charset) in content for charset in ("utf-8", "utf-16-le", "utf-32-le"))
    shared = json.loads((real.folder / "runs/federated/0/model/model.json").read_text())
    assert shared["deciders"] == [{"calibrators": {}, "thresholds": {}}]

    logged = [line.split() for name in NAMES for line in Path(f"at_{name}/messages.log").read_text().splitlines()]
    assert sorted(int(line[3].replace(",", "")) for line in logged) == sorted(map(len, parties.crossed))
    kept = pd.read_parquet("at_north/runs/federated_trees/0/predictions.parquet").set_index("row")
    scored = fedbench.load_model("at_north/runs/federated_trees/0").predict("exports/north.csv").set_index("row")
    assert scored.loc[kept.index, "predicted"].tolist() == kept["predicted"].tolist() and scored["alarm"].any()


def test_a_killed_site_and_a_killed_coordinator_go_on_where_they_were(parties, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    Path("study.yaml").write_text(json.dumps(FEDAVG | {"variants": {"first": {}, "second": {"train": {"lr": 0.01}}}}))
    joining = "join", "kits/north", "--data", "exports/north.csv", "--label", "attack", "--out", "at_north"
    running = "run", "study.yaml", "--consortium", "kits/coordinator", "--out", "coordinator", "--no-track"
    processes, begun = {"site": parties.start(*joining), "coordinator": parties.start(*running)}, []

    def kill(request):
        if request.task == wire.BEGIN:
            begun.append(wire.read(request, wire.RunTerms).variant)
        if (request.task, request.round) == ("train", 2) and len(begun) in (2, 3):
            who, words = ("site", joining) if len(begun) == 2 else ("coordinator", running)
            processes[who].kill()
            processes[f"killed {who}"] = processes[who].communicate()[0]
            processes[who] = parties.start(*words)

    parties.join("east", before=kill)
    parties.join("south")
    assert [parties.sites[name].exception(240) for name in ("east", "south")] == [None, None]
    said = processes["coordinator"].communicate(timeout=60)[0]
    assert processes["site"].wait(60) == processes["coordinator"].returncode == 0
    assert begun == ["first", "second", "second", "second"]
    assert "Waiting for north" in processes["killed coordinator"] and "1 of 2 trainings came from the cache" in said
    keys = {"data.protocol": "federated", "privacy.secure_sum": True, "partition.kind": "site"}
    whole = fedbench.run("study.yaml", keys, data="exports", label="attack", jobs=1, track=False)
    np.testing.assert_equal(model_of("coordinator", "second"), model_of(whole.folder, "second"))


def test_a_foreign_kit_is_told_so_on_both_sides_and_the_missing_site_is_named(parties):
    write_kits(Path("foreign"), "127.0.0.1", parties.port, NAMES)
    write_policies(Path("foreign"), NAMES)
    set_policy("coordinator", wait_minutes=0.05)
    parties.join("east", "south")
    parties.join("north", kits="foreign")
    with pytest.raises(InputError, match=r"^north stayed away for 0\.05 minutes"):
        parties.run()
    assert "is of another consortium" in parties.ending("north") and "north stayed away" in parties.ending("east")
    assert sum("not of this consortium" in line for line in parties.said) == 1


def test_a_site_gives_up_on_a_coordinator_that_stays_away(parties):
    set_policy("east", wait_minutes=0.005)
    parties.join("east")
    assert "nobody listens at 127.0.0.1" in parties.ending("east")


@pytest.mark.parametrize(
    ("policy", "study", "words"),
    [
        ({}, FEDAVG | {"privacy": {"secure_sum": False}}, "demands secure sums"),
        ({"least_sites": 4}, FEDAVG, "demands 4 sites or more, and 3 take part"),
        ({"epsilon": 9}, FEDAVG | {"privacy": {"epsilon": 1}, "train": {"class_weight": "none"}}, "no ε covers"),
        ({"epsilon": 9}, TREES | {"privacy": {"epsilon": 1, "delta": 0.1}}, "allows a δ of 1e-05"),
    ],
)
def test_a_request_against_policy_is_refused_before_anything_leaves(parties, policy, study, words):
    set_policy("north", **policy)
    parties.join()
    with pytest.raises(InputError, match=f" refused the study: its policy.*{words}"):
        parties.run(study, {})
    assert words in parties.ending("north")
    assert not policy or parties.ending("east") == "The coordinator stopped the study. north refused it."
    assert "open data" not in Path("at_north/messages.log").read_text()


def test_a_study_pays_once_for_a_shared_training_and_nothing_if_it_cannot_pay_for_all(parties):
    set_policy("north", epsilon=1.5)
    study = TREES | {"privacy": {"epsilon": 1}, "variants": {"a": {}, "b": {"decision": {"calibrate": "platt"}}}}
    parties.join()
    with pytest.raises(InputError, match=r"its policy.*of which 0 is spent, and the study asks for 5"):
        parties.run(study, {})
    assert all(map(parties.ending, NAMES)) and wire.BEGIN not in Path("at_north/messages.log").read_text()
    parties.join()
    assert not parties.run(study, {"seeds": [0]}).failures
    assert len(Path("kits/north/spent.jsonl").read_text().splitlines()) == 1


def test_a_total_epsilon_outlasts_restarts_and_the_noise_is_not_the_seeds(parties):
    set_policy("north", epsilon=5)
    Path("private_sites.yaml").write_text(doc_files("consortium.md")["private_sites.yaml"])
    models = []
    for _ in range(2):
        shutil.rmtree(".fedbench", ignore_errors=True)
        parties.join()
        results = parties.run("private_sites.yaml", SHORT)
        models.append(model_of(results.folder, "private_trees")["value"][0])
        assert results.table().at["private_trees", "epsilon"] == pytest.approx(2)
        assert not any(map(parties.ending, NAMES))
    assert not np.array_equal(*models) and Path("at_north/earlier/1/runs/private_trees/0/model").is_dir()
    assert "column counts" not in Path("at_north/messages.log").read_text()
    parties.join()
    with pytest.raises(InputError, match="total ε of 5, of which 4 is spent, and the study asks for 2"):
        parties.run("private_sites.yaml", SHORT | {"seeds": [0, 1]})  # the first is kept, and costs nothing more
    set_policy("north", epsilon=7)
    parties.join()
    with pytest.raises(InputError, match="of which 4 is spent, and the study asks for 4"):  # other trees, so not kept
        parties.run("private_sites.yaml", SHORT | {"seeds": [0, 1], "variants.private_trees.model.trees": 2})
    assert len(Path("kits/east/spent.jsonl").read_text().splitlines()) == 2


def test_what_the_sites_disagree_on_is_told_and_each_keeps_its_own_shares(parties, capsys):
    for name in NAMES:
        rows = pd.read_csv(f"exports/{name}.csv")
        if name == "south":
            rows = rows.assign(verdict=np.resize(["a", "b"], len(rows)), proto=6, noise=np.nan)
        else:
            rows = rows.assign(verdict=rows["attack"].isin(["dos", "scan"]).map({True: "a", False: "b"}))
        rows.to_csv(f"exports/{name}.csv", index=False)
    parties.join()
    results = parties.run(FEDAVG, {})
    proto, verdict = results.manifest["variants"]["default"]["data"]["warnings"]
    assert "'verdict' gives the label away at east, north, but is used" in verdict and "nothing at south" in proto
    assert capsys.readouterr().out.count("'verdict' gives the label away at this site") == 2
    shares = [fedbench.load_model(f"at_{name}/runs/default/0")._detector.encoder.shares["noise"][0] for name in NAMES]
    assert shares == [0, 0, 1]


def test_a_site_that_failed_ends_with_its_own_cause(parties):
    parties.join()
    with pytest.raises(InputError, match="had an error"):
        parties.run(FEDAVG | {"data": {"split": "time"}}, {})
    assert all("This site's own error" in parties.ending(name) for name in NAMES)


def test_a_site_gives_up_on_a_coordinator_that_is_connected_but_silent(parties, monkeypatch):
    monkeypatch.setattr("fedbench.consortium.cell._PING_SECONDS", 0.1)  # FLARE looks only every 5 seconds
    set_policy("east", wait_minutes=0.01)
    with Hub(Kit.open(Path("kits/coordinator")), print):
        parties.join("east")
        assert "has stopped answering" in parties.ending("east")


def test_unlike_columns_are_named_on_both_sides(parties):
    pd.read_csv("exports/south.csv").rename(columns={"size": "bytes"}).to_csv("exports/south.csv", index=False)
    parties.join()
    with pytest.raises(InputError, match=r"east lacks 'bytes'; north lacks 'bytes'; south lacks 'size'.*data.rename"):
        parties.run()
    assert all("south lacks 'size'" in parties.ending(name) for name in NAMES)


def test_a_sites_error_and_a_malformed_reply_fail_one_run_each_and_the_details_stay(parties, monkeypatch):
    def fail(*arguments):
        raise ValueError(MARKER)

    monkeypatch.setattr("fedbench.federation.methods.alone.LoneSite._fit", fail)
    parties.join("east", "south")
    short = Reply(arrays={"dense": np.zeros(1, np.int64)}).encode()
    parties.join("north", after=lambda request, reply: {"train": b"junk", "leaf sums": short}.get(request.task, reply))
    variants = {"alone": {"strategy": {"kind": "local"}}, "network": {}, "trees": TREES}
    last = {"last": {"model": {"kind": "boosted_trees", "trees": 1}, "strategy": {"kind": "histogram"}}}
    results = parties.run(FEDAVG | {"variants": variants | last}, {})
    alone, network, trees = (failure["reason"] for failure in results.failures)
    assert "had an error. The details stay there" in alone and MARKER in Path("at_east/errors.log").read_text()
    assert network == "The reply of north cannot be decoded." and "north is no vector" in trees
    assert list(results.table().index) == ["last"] and not any(MARKER.encode() in each for each in parties.crossed)


def test_two_sites_go_without_masks(workspace):
    with Parties(["east", "north"]) as parties:
        parties.join("east", "north")
        results = parties.run(FEDAVG | {"strategy": {"kind": "fedavgm"}}, {})
    assert results.manifest["consortium"]["secure_sum"] is False
    # Two rounds of float32 updates from two sites.
    weights = len(model_of(results.folder, "default")["weights"])
    assert results.table().at["default", "bytes_up"] == 2 * 2 * 4 * weights


def test_no_rows_own_score_and_no_withheld_name_goes_further_than_it_must(workspace):
    study = {"model": {"kind": "autoencoder"}, "data": {"task": "binary", "train_on": "normal"}}
    with Parties(["east", "north"]) as parties:
        parties.join("east", "north")
        results = parties.run(FEDAVG | study | {"decision": {"false_alarm_budget": 0.05}}, {})
    assert results.rounds["metric"].eq("auc").any() and not results.failures
    assert not any(b'"sparse"' in reply for reply in parties.crossed[1::2])
    assert not any(b"src_ip" in call for call in parties.crossed if b'"session"' in call)
