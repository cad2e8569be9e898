"""One small study with awkward names, and what its report says."""

import csv
import shutil
from urllib.request import urlopen
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from fedbench import Results
from fedbench.report.answer import answer
from fedbench.report.blocks.clients import class_counts
from fedbench.report.context import Report
from fedbench.report.roc import FALSE_POSITIVE_RATES, true_positive_rates
from fedbench.report.write import write_report
from tests.tables import flows, predictions, run

pytestmark = pytest.mark.report

CLASSES = {"normal": 300, "=1+1": 150, "_<b>&$x^$|\\%": 100}
FEDERATED, COLUMN, DATA = "_<i>&$a_$|%", "=<u>_&%", "=a&<s>_$b$"
SEEDS = [0, 1, 2]
STUDY = {
    "name": "awkward",
    "target_accuracy": 0.3,
    "variants": {
        "majority": {"model": {"kind": "majority"}, "strategy": {"kind": "central"}},
        "=rf": {"model": {"kind": "random_forest", "trees": 5}, "strategy": {"kind": "central"}},
        FEDERATED: {"strategy": {"kind": "fedasync"}, "train": {"lr": 0.02}},
        "alone": {"strategy": {"kind": "local"}},
    },
    "claims": [{"says": "A <em>forest", "terms": [[1, "=rf", "all", "accuracy"]], "above": 0.1, "published": 0.4321}],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    frame = flows(CLASSES).assign(**{COLUMN: 1})
    pd.concat([frame, frame[frame["attack"] == "normal"].head(7)]).to_csv(folder / f"{DATA}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEDBENCH_CACHE", str(folder / "cache"))
        return run(STUDY, {"seeds": SEEDS}, data=folder / f"{DATA}.csv", out=folder / "out")


@pytest.fixture(scope="module")
def page(results, read_page):
    return read_page(results.folder)


def values(results, variant, metric, scope="all"):
    rows = results.metrics.query("variant == @variant and metric == @metric")
    return rows[rows["scope"].str.startswith(scope)].groupby("seed")["value"]


def printed(seeds, style=".3f"):
    return f"{seeds.mean():{style}} ± {seeds.std():{style.lstrip('+')}}".replace("-", "−")


def exported(results, name):
    return (results.folder / "tables" / name).read_text(encoding="utf-8")


def words(results, figure):
    svg = ElementTree.parse(results.folder / "figures" / f"{figure}.svg")
    return [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_it_opens_with_the_answer_and_leaves_the_hash_for_the_end(results, page):
    digest = results.manifest["variants"]["alone"]["data"]["digest"]
    for fact in (f"{DATA}, 550 rows of 557 read", digest, "3 seeds (0, 1, 2)", "strict protocol"):
        assert page.text.index(fact) > page.text.rindex("Data and settings")
    assert page.text.index(answer(results)) < page.text.index("Summary")
    assert list(page.tables)[:4] == ["variants", "verdicts", "gap", "comparison"]
    ours, best = (values(results, name, "macro_f1").mean() for name in (FEDERATED, "=rf"))
    assert page.row("gap", FEDERATED)["Macro-F1"] == printed(100 * (ours - best), "+.1f")
    assert page.row("variants", FEDERATED)["Macro-F1 (points)"] == printed(100 * ours, ".1f")
    assert page.row("verdicts", "A <em>forest")["Verdict"] == "holds"
    assert "0.4321" not in page.text
    assert "Synthetic" not in page.text


def test_the_comparison_has_the_baseline_and_local_training_on_all_and_own_rows(results, page):
    assert page.row("comparison", "majority")["Accuracy"] == f"{300 / 550:.3f} ± 0.000"
    for label, scope in {"alone, all rows": "all", "alone, own rows": "client:"}.items():
        expected = printed(values(results, "alone", "accuracy", scope).mean())
        assert page.row("comparison", label)["Accuracy"] == expected
    table = pd.read_csv(results.folder / "tables" / "comparison.csv", index_col="Variant")
    assert table.at[FEDERATED, "AUC sd"] == pytest.approx(values(results, FEDERATED, "auc").mean().std())


def test_classes_and_clients(results, page):
    assert page.row("class_f1", "=rf")["=1+1"] == printed(values(results, "=rf", "f1", "class:=1+1").mean())
    worst = values(results, FEDERATED, "accuracy", "client:").min()
    assert page.row("client_spread", FEDERATED)["Worst client"] == printed(worst)
    rows = pd.concat(predictions(results, FEDERATED, seed) for seed in SEEDS)
    classes = page.tables["confusion"][0][1:]
    shown = [list(map(int, row[1:])) for row in page.tables["confusion"][1:]]
    assert shown == confusion_matrix(rows["label"], rows["predicted"], labels=classes).tolist()


def test_class_mix_counts_test_rows(results):
    report, rows = Report(results), predictions(results, FEDERATED)
    mix = class_counts(report, report.variants[FEDERATED], ["normal"])
    expected = pd.crosstab(rows["client"], rows["label"] != "normal")
    assert mix.loc[expected.index].to_numpy().tolist() == expected.to_numpy().tolist()


def test_roc_agrees_with_scikit_learn(results):
    seeds = [predictions(results, FEDERATED, seed) for seed in SEEDS]
    auc = np.mean([roc_auc_score(rows["label"] == "normal", rows["p_normal"]) for rows in seeds])
    assert f"normal (AUC {auc:.3f})" in words(results, "roc")
    rng = np.random.default_rng(0)
    positive = rng.random(997) < 0.3
    tied = (rng.normal(size=997) + positive).round()
    false, true, _ = roc_curve(positive, tied)
    assert true_positive_rates(positive, tied) == pytest.approx(np.interp(FALSE_POSITIVE_RATES, false, true))


def test_traffic_and_time(results, page):
    assert "The virtual clock is our assumption" in page.text
    up, down = (values(results, FEDERATED, metric).mean() for metric in ("bytes_up", "bytes_down"))
    assert page.row("traffic", FEDERATED)["Total traffic (MB)"] == printed((up + down) / 1e6, ".2f")
    reached = values(results, FEDERATED, "rounds_to_target").count().sum()
    assert page.row("target", FEDERATED)["Seeds at target"] == f"{reached} of 3"
    share = values(results, FEDERATED, "arrival_share", "client:C2").mean()
    assert page.row("arrivals", FEDERATED)["C2"] == printed(share)


def test_preparation(page):
    assert page.row("classes", "normal") == {
        "Class": "normal",
        "Rows before": "307",
        "Rows after": "300",
        "Share after": "0.545",
    }
    assert "constant" in page.row("dropped", COLUMN)["Reason"]
    assert "Collapsed 7 duplicate rows" in page.text


def test_the_page_is_offline_and_names_add_no_markup(page):
    assert not page.tags & {"script", "link", "b", "i", "u", "s", "em"}
    assert all(
        link.startswith(("#", "data:image/svg+xml", "data:text/csv", "data:application/x-tex")) for link in page.links
    )
    assert page.tables["class_f1"][0][1:] == list(CLASSES)


def test_the_page_holds_each_tables_csv_and_latex(results, page):
    assert set(page.downloads) == {f"{name}.{suffix}" for name in page.tables for suffix in ("csv", "tex")}
    for name, address in page.downloads.items():
        with urlopen(address) as download:
            assert download.read().decode() == exported(results, name)


def test_names_stay_text_in_exported_tables(results):
    assert exported(results, "class_f1.md").count(r"\_\<b\>\&\$x^\$\|\\%") == 1
    latex = exported(results, "class_f1.tex")
    assert r"\_\textless{}b\textgreater{}\&\$x\textasciicircum{}\$\textbar{}\textbackslash{}\% \\" in latex
    assert r"Data: =a\&\textless{}s\textgreater{}\_\$b\$." in latex
    cells = {
        cell
        for path in (results.folder / "tables").glob("*.csv")
        for row in csv.reader(exported(results, path.name).splitlines())
        for cell in row
    }
    assert {"'=1+1", "'=rf", f"'{COLUMN}", f"'{DATA}", FEDERATED} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_names_stay_text_in_figures(results):
    assert {FEDERATED, "=rf, final", "Round", "Accuracy on test rows"} <= set(words(results, "rounds"))
    assert FEDERATED in words(results, "comparison")
    for figure in ("confusion", "class_mix"):
        assert set(CLASSES) <= set(words(results, figure))


def test_a_second_writing_gives_the_same_bytes_whatever_the_users_style(results, tmp_path):
    def files(folder):
        paths = [folder / "report.html", *folder.glob("tables/*"), *folder.glob("figures/*")]
        return {path.name: path.read_bytes() for path in paths}

    copy = shutil.copytree(results.folder, tmp_path / "copy")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        write_report(Results(copy))
    assert files(copy) == files(results.folder)
    assert files(copy)["roc.pdf"].startswith(b"%PDF")
