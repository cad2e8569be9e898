"""Published values: translated rightly, and shown only beside the paper's own data."""

import json
import shutil

import pytest

from fedbench import Results, Study
from fedbench.evaluation.table import METRICS, REPORT_ONLY
from fedbench.report.papers import Paper
from fedbench.report.write import write_report
from tests.tables import run

pytestmark = pytest.mark.report


@pytest.fixture(scope="module")
def synthetic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEDBENCH_CACHE", str(folder / "cache"))
        patch.setattr("fedbench.report.page.UNDATED", ["svg"])  # PDFs take as long again
        only = ["majority", "sync_k10_iid", "async_prox_a01"]
        small = {"rounds": 2, "seeds": [0], "train.epochs": 1}
        return run(
            Study.load("intrusion", small, only), {"partition.clients": None}, data=None, label=None, out=folder / "out"
        )


def test_synthetic_data_is_marked_everywhere_and_meets_no_published_value(synthetic, read_page):
    page = read_page(synthetic.folder)
    assert "no published value is shown" in page.text
    assert not any({"Source", "Published"} & set(rows[0]) for rows in page.tables.values())
    assert {f"paper_table_{number}" for number in range(3, 9)} <= set(page.tables)
    figures = list(synthetic.folder.glob("figures/*.svg"))
    assert {f"paper_figure_{number}" for number in range(1, 5)} <= {path.stem for path in figures}
    for path in [*figures, *synthetic.folder.glob("tables/*")]:
        assert "synthetic" in path.read_text(encoding="utf-8").lower(), path.name
    assert page.text.count("Synthetic data") == 1 + len(figures) + len(page.tables)


def test_latex_numbers_a_table_itself(synthetic):
    tables = synthetic.folder / "tables"
    assert (tables / "paper_table_7.md").read_text(encoding="utf-8").startswith("Table 7: F1 of the classes")
    assert r"\caption{F1 of the classes" in (tables / "paper_table_7.tex").read_text(encoding="utf-8")


def test_published_values_stand_beside_comparable_ones(synthetic, tmp_path, read_page, undrawn):
    folder = shutil.copytree(synthetic.folder, tmp_path / "copy")
    paper = synthetic.manifest["paper"] | {"comparable": True}
    (folder / "study.json").write_text(json.dumps(synthetic.manifest | {"paper": paper}))
    write_report(Results(folder))
    page = read_page(folder)
    theirs, ours = (page.row("paper_table_4", "sync_k10_iid", source) for source in ("published", "measured"))
    far = 'Error rate (the paper\'s "FAR")'
    assert (theirs["Accuracy"], theirs[far], theirs["False-alarm rate"]) == ("0.887 ± 0.006", "0.113", "")
    assert ours[far] == f"{1 - synthetic.table().at['sync_k10_iid', 'accuracy']:.3f}"
    assert ours["False-alarm rate"] == f"{synthetic.table().at['sync_k10_iid', 'false_alarm_rate']:.3f}"
    assert page.row("paper_table_3", "sync_k10_iid", "published")["Training (s)"] == "1,428.0 ± 72.0"
    assert page.row("paper_table_5", "FedAsync with FedProx", "published")["α = 0.1 minus IID"] == "−0.049"
    assert page.row("paper_table_7", "async_prox_a01", "published")["scanning"] == "0.542 ± 0.032"
    assert page.row("paper_table_8", "sync_k10_iid", "published")["Total traffic (MB)"] == "187.30"
    assert len(paper["departures"]) > 2
    assert all(departure in page.text for departure in paper["departures"])


def test_published_values_use_the_studys_names():
    tables = Paper.load("intrusion", comparable=True, departures=[]).tables
    keys = {key for table in tables.values() for key in table}
    assert sorted(tables) == [3, 4, 5, 6, 7, 8]
    assert {variant for variant, _, _ in keys} <= set(Study.load("intrusion").variants)
    assert {metric for _, _, metric in keys} <= METRICS.keys() | REPORT_ONLY.keys()
