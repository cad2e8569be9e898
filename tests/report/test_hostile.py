"""What the page says of hostile clients and of the label check."""

import shutil

import pytest

from fedbench.report.write import write_report
from tests.report.invented import cells, invent, parts, variant
from tests.runs.test_hostile import TREES
from tests.tables import careless_sites, run

HIDE = {"kind": "hide", "clients": 1, "start": 1, "classes": []}
READS = {"reads": ["poison", "label_check"]}


def by_client(metric, **seeds):
    return {(f"client:{name}", metric): values for name, values in seeds.items()}


def test_each_attack_stands_beside_the_same_settings_without_it(tmp_path):
    def attacked(poison, f1, **settings):
        values = {("all", "macro_f1"): f1} | by_client("hostile", a=[1, 0], b=[0, 1])
        return variant("federated", values, facts=READS, poison=poison, **settings)

    variants = {
        "clean": variant("federated", [0.9, 0.9], facts=READS, poison={"kind": "none"}),
        "hide": attacked(HIDE | {"classes": ["dos", "scan"], "start": 3}, [0.5, 0.7]),
        "longer": attacked(HIDE, [0.6, None], rounds=77),
    }
    what, who = parts(invent(tmp_path, variants), "hostile_clients", name="hostile")
    assert cells(what, "Attack") == {
        "hide": "1 hostile client labelling attacks as normal (classes = dos and scan), from round 3",
        "longer": "1 hostile client labelling attacks as normal",
    }
    assert [str(cell) for cell in cells(what, "Macro-F1 with no attack").values()] == ["0.900 ± 0.000", ""]
    assert "Replies set aside" not in what.columns
    assert who.rows == [["0", "a", "all above"], ["1", "b", "hide"]]


def test_verdicts_count_the_seeds_and_never_clear_a_client_that_was_not_checked(tmp_path):
    nan = float("nan")
    hostile = by_client("hostile", a=[1, 1, 1], b=[0, 0, 0])
    values = by_client("doubted", a=[1, 1, nan], b=[0, 1, nan]) | {("all", "labels_checked"): [1, 0.9996, 0]}
    values |= by_client("labels_checked", a=[1, 1, 0], b=[1, 0.9, 0])
    keys = {"facts": READS, "label_check": True}
    variants = {
        "hide": variant("federated", values | hostile, poison=HIDE, **keys),
        "real": variant("federated", values, poison={"kind": "none"}, **keys),
        "blind": variant("federated", {("all", "labels_checked"): [0, 0, 0]}, poison={"kind": "none"}, **keys),
    }
    results = invent(tmp_path, variants)
    _, verdicts, table = parts(results, "label_check", name="labels")
    assert verdicts.items == [
        "hide: it names every hostile client in 2 of 3 seeds, and an honest one in 1. "
        "It could check 66.6% of the training rows.",
        "real: it doubts a (in 2 of 3 seeds) and b (in 1 of 3 seeds). It could check 66.6% of the training rows.",
        "blind: it cannot tell for any client.",
    ]
    assert [list(map(str, row[2:])) for row in table.rows[:3]] == [
        ["a", "a", "", "100.0%"],
        ["a and b", "a", "", "99.9%"],
        ["cannot tell", "a", "a and b", "0.0%"],
    ]
    (warning,) = parts(results, "doubted_labels")
    assert warning.items == ["real: a (in 2 of 3 seeds) and b (in 1 of 3 seeds)."]


def test_a_study_without_either_says_nothing(tmp_path):
    results = invent(tmp_path, {"a": variant("federated", [0.9])})
    assert parts(results, "hostile_clients", name="a") == parts(results, "label_check", name="a") == []


@pytest.mark.report
def test_the_page_of_a_careless_site(workspace, read_page, undrawn):
    name = "<i>east</i>"
    study = {"label_check": True, "partition": {"kind": "column", "column": "site"}, "variants": {"trees": TREES}}
    results = run(study, {"partition.clients": None}, data=careless_sites(name))
    page = read_page(results.folder)
    assert "i" not in page.tags
    assert f"trees: {name}." in page.text
    assert page.row("label_check_doubts", "trees", "0", name, "normal")["Mostly as"] == "flood"
    unchecked = page.row("label_check_unchecked", "trees", "0", "worm", "lone")
    assert unchecked["Why"] == "under 2 other clients have 20 rows with this label"

    shutil.rmtree(results.folder / "runs")
    write_report(results)
    assert read_page(results.folder).row("label_check", "trees")["Doubted"] == name
