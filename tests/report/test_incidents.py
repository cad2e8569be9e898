"""What the terminal and the answer say of hostile clients, bad replies, skipped rounds and doubted labels."""

import pandas as pd

from fedbench.cli.display import show_results
from fedbench.report.answer import answer
from fedbench.report.context import Report
from fedbench.report.incidents import incidents
from tests.report.invented import invent, parts
from tests.report.test_robustness import trained
from tests.runs.test_hostile import TREES
from tests.runs.test_label_check import check
from tests.tables import run


def test_a_quiet_training_has_none(tmp_path):
    results = invent(tmp_path, {"plain": trained([0.9, 0.8])})
    assert incidents(Report(results)) == []
    assert "hostile" not in answer(results)


def test_hostile_clients_and_bad_replies_are_mentioned(tmp_path):
    values = {("all", "macro_f1"): [0.9, 0.8], ("all", "replies_set_aside"): [0, 3]}
    results = invent(tmp_path, {"hit": trained(values, "noise")})
    assert incidents(Report(results)) == [
        "Some clients were hostile in hit. The report says which.",
        "The server set bad replies aside in hit. The report says whose.",
    ]
    assert "some clients were hostile" in answer(results)


def test_the_terminal_names_a_doubted_site(workspace, capsys):
    show_results(check({"trees": TREES}), has_report=False)
    assert "Label check, trees: it doubts careless." in capsys.readouterr().out


def test_rounds_that_changed_nothing_are_counted(workspace):
    keys = {"strategy": {"kind": "krum"}, "participation": {"dropout": 0.2}, "partition": {"kind": "iid"}}
    results = run({"variants": {"krum": keys}}, {"rounds": 12, "partition.clients": 5})
    still = (results.rounds.query("metric == 'weight_shift'")["value"] == 0).sum()
    assert 0 < still == results.table().at["krum", "rounds_skipped"]
    (line,) = incidents(Report(results))
    assert line.startswith(f"krum skipped up to {still} of 12 rounds")
    assert list(parts(results, "robustness", name="r")[-1].items) == [line]


def test_turns_that_an_attacker_played_honestly_are_counted(workspace):
    keys = {"poison": {"kind": "alie"}, "participation": {"dropout": 0.5}}  # it needs two honest updates
    results = run({"variants": {"alie": keys}}, {"rounds": 6, "partition.clients": 4})
    line = incidents(Report(results))[-1]
    turns = pd.read_csv(results.folder / "results.csv").query("metric == 'attacks_skipped'")["value"].sum()
    assert line.startswith(f"In alie, hostile clients played up to {turns:.0f} turns honestly")
