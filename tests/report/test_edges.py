"""Studies that leave a report little to show, or too much."""

import json
import shutil
from pathlib import Path

import pytest

from fedbench import Results
from fedbench.cli.display import comparison
from fedbench.report.context import Report
from fedbench.report.looks import groups, styles
from fedbench.report.write import write_report
from tests.report.invented import invent, variant
from tests.tables import flows, run

pytestmark = [pytest.mark.report, pytest.mark.usefixtures("workspace")]


def figures(results):
    return {path.stem for path in (results.folder / "figures").iterdir()}


def test_one_variant_one_seed_and_no_rounds(read_page, undrawn):
    results = run(only=["majority"])
    page = read_page(results.folder)
    assert page.row("comparison", "majority")["Accuracy"] == "0.571"
    assert "One seed" in page.text
    assert not {"gap", "verdicts", "traffic", "arrivals"} & set(page.tables)
    assert figures(results) == {"confusion", "roc"}


def test_a_binary_task_without_references(read_page, undrawn):
    page = read_page(run(overrides={"data.task": "binary"}, only=["fedavg_iid"]).folder)
    assert page.tables["class_f1"][0] == ["Variant", "normal", "attack"]
    assert "No central model has results" in page.text
    assert "the commonest class has accuracy 0.571" in page.text
    assert "arrivals" not in page.tables


def test_every_run_failed(read_page):
    results = run(overrides={"seeds": [0, 1], "train.lr": 1e30}, only=["fedavg_iid"])
    page = read_page(results.folder)
    assert "2 of 2 runs failed" in page.text
    assert "diverged" in page.row("failures", "fedavg_iid", "0, 1")["Reason"]
    assert list(page.tables) == ["variants", "failures", "classes", "settings"]
    assert not figures(results)


def test_200_classes_1000_clients_and_no_normal_class(read_page, monkeypatch):
    monkeypatch.setattr("fedbench.report.page.UNDATED", ["svg"])  # only these are on the page
    data = flows({f"c{k}": 10 for k in range(200)}).drop(columns="size")
    settings = {"partition.clients": 1000, "rounds": 1, "train.epochs": 1}
    results = run(overrides=settings, data=data, only=["fedavg_iid"])
    page = read_page(results.folder)
    assert page.row("comparison", "fedavg_iid")["False-alarm rate"] == ""
    assert page.row("client_spread", "fedavg_iid")["Clients"] == "1,000"
    for fact in ("20 of 200 classes", "20 of 1,000 clients", "10 commonest classes", "50 largest clients"):
        assert fact in page.text
    assert (results.folder / "report.html").stat().st_size < 3e6


def test_many_variants_get_small_panels_and_a_look_each(tmp_path):
    skews = [{"kind": "dirichlet", "alpha": 1 + k % 2} for k in range(21)]
    report = Report(invent(tmp_path, {f"v{k}": variant("federated", [0.5], partition=s) for k, s in enumerate(skews)}))
    looks, panels = styles(report), groups(report.select())
    assert len({tuple(look.values()) for look in looks.values()}) == 21
    assert [len({looks[each.name]["color"] for each in panel}) for panel in panels] == [4, 4, 3, 5, 5]


def test_partial_participation_is_not_asynchrony(read_page, undrawn):
    variants = {"some": {"participation": {"fraction": 0.5}}, "eager": {"strategy": {"kind": "fedasync"}}}
    results = run({"variants": variants})
    assert results.metrics.query("variant == 'some' and metric == 'arrival_share'")["value"].nunique() > 1
    tables = read_page(results.folder).tables
    assert [row[0] for name in ("arrivals", "arrivals_spread") for row in tables[name][1:]] == ["eager", "eager"]


def rewritten(folder, manifest):
    (folder / "study.json").write_text(json.dumps(manifest))
    write_report(results := Results(folder))
    return results


def test_a_federated_variant_may_have_a_model_for_each_site(read_page, undrawn, monkeypatch):
    monkeypatch.setattr("fedbench.runs.execute.try_to_report", lambda results, _: None)  # it is written below
    results = run(only=["fedavg_iid", "rf"])
    results.manifest["variants"]["fedavg_iid"]["facts"]["model_per_site"] = True
    results = rewritten(results.folder, results.manifest)
    page = read_page(results.folder)
    own = results.metrics.query("variant == 'fedavg_iid' and metric == 'accuracy' and scope != 'all'")["value"].mean()
    assert page.row("comparison", "fedavg_iid, own rows")["Accuracy"] == f"{own:.3f}"
    assert page.row("gap", "fedavg_iid, all rows")
    assert page.row("traffic", "fedavg_iid, all rows")["Up (MB)"]
    assert not page.row("traffic", "fedavg_iid, own rows")["Up (MB)"]
    assert f"(fedavg_iid) scores {100 * results.table().at['fedavg_iid', 'macro_f1']:.1f}" in page.text
    assert "with each client's model on its own rows" in page.text
    assert "fedavg_iid, own rows" in comparison(Report(results)).columns[0].cells


def test_notes_on_the_settings_are_shown_as_text(read_page, undrawn):
    results, note = run(only=["majority"]), "variant <b>: strategy.lr=0.01 is inherited."
    assert "Notes on the study's settings" not in read_page(results.folder).text
    page = read_page(rewritten(results.folder, results.manifest | {"notes": [note]}).folder)
    assert note in page.text
    assert "b" not in page.tags


def test_a_folder_of_the_first_format_without_its_runs(read_page, undrawn):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats" / "1" / "tuned", Path("tuned"))
    write_report(results := Results(folder))
    page = read_page(folder)
    assert page.row("comparison", "rf")["Accuracy"] == f"{results.table().at['rf', 'accuracy']:.3f}"
    assert "This folder has no runs/" in page.text
    assert "confusion" not in page.tables
