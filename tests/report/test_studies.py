"""The sections of the calibration and routing studies, on small synthetic runs."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from fedbench import Results, Study, run
from fedbench.report.blocks.routing import divergences, pareto
from fedbench.report.blocks.scores import RECALLS, ScoredRows, precisions, reliability_bins
from fedbench.report.context import Report
from fedbench.report.papers import Paper
from fedbench.report.write import write_report
from fedbench.results.predictors import load_predictor
from tests.tables import predictions

pytestmark = pytest.mark.report


def small_run(folder, study, overrides, only):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEDBENCH_CACHE", str(folder / "cache"))
        patch.setattr("fedbench.report.page.render", lambda figure, suffix: b"")
        return run(Study.load(study, {"rounds": 2} | overrides, only), out=folder / "out", jobs=1, track=False)


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    sites = {f"data.sites.{name}": None for name in ("telemetry", "linux", "windows")}
    sites |= {"data.sites.edge.source": "ton_iot_network", "data.sites.edge.max_traces": 800}
    sites |= {"data.sites.network.window": 5, "data.sites.network.max_traces": 100}
    sites |= {"data.sites.patients.max_traces": 600}
    only = ["central", "fedavg", "fedavg_platt_domain", "majority"]
    return small_run(tmp_path_factory.mktemp("calibration"), "calibration", {"seeds": [0]} | sites, only)


@pytest.fixture(scope="module")
def routing(tmp_path_factory):
    overrides, only = {"seeds": [0, 1], "train.epochs": 1}, ["conventional", "cut_0", "majority"]
    return small_run(tmp_path_factory.mktemp("routing"), "routing", overrides, only)


def run_file(results, variant, name, seed=0):
    return pd.read_parquet(results.folder / "runs" / variant / str(seed) / f"{name}.parquet")


def test_calibration_has_every_table_and_figure_and_no_published_value(calibration, read_page):
    page = read_page(calibration.folder)
    assert {f"paper_table_{number}" for number in range(1, 9)} <= set(page.tables)
    figures = {path.stem for path in calibration.folder.glob("figures/*")}
    assert {"reliability", "threshold_sweep", *(f"paper_figure_{number}" for number in range(3, 9))} <= figures
    assert "attribution" not in {*page.tables, *figures}  # the paper's section has it already
    assert not any({"Source", "Published"} & set(rows[0]) for rows in page.tables.values())
    assert page.row("sites", "patients")["Status"] == "synthetic data"
    assert page.row("paper_table_1", "IoT", "C5") == {"Domain": "IoT", "Client": "C5", "Events": "500", "Traces": "100"}


def test_results_by_domain_and_round(calibration, read_page):
    page, rows = read_page(calibration.folder), predictions(calibration, "fedavg").query("domain == 'IoMT'")
    anomalous, row = rows["label"] == "attack", page.row("paper_table_4", "IoMT")
    recall, share = f"{(rows['predicted'] == 'attack')[anomalous].mean():.3f}", anomalous.mean()
    assert (row["Share of anomalies"], row["Recall, fedavg"]) == (f"{share:.3f}", recall)
    assert row["F1, majority"] == f"{2 * share / (1 + share):.3f}"
    assert page.row("domains", "IoMT", "fedavg")["Recall"] == page.row("paper_table_5", "2")["Recall, IoMT"] == recall


def test_attribution_and_the_distance_between_models(calibration, read_page):
    page, sizes = read_page(calibration.folder), run_file(calibration, "fedavg", "attribution")
    largest = sizes[sizes["absent"]].nlargest(1, "mean_abs_shap").iloc[0]
    absent = [row for row in page.tables["paper_table_7"] if row[-1] == "absent"]
    assert max(float(row[-2]) for row in absent) == pytest.approx(largest["mean_abs_shap"], rel=1e-3, abs=1e-3)
    assert page.row("paper_table_7", "SpO2 Level (%)__mean")["Column"] == "present"
    probes = np.eye(len(sizes) + 1, dtype=np.float32)[:, :-1]  # the last is the origin
    models = (load_predictor(calibration.folder / "runs" / name / "0/model/0.npz") for name in ("central", "fedavg"))
    old, new = (model.logits(probes) @ [-1, 1] for model in models)
    gap = new - old
    assert page.tables["model_distance"][1][1:] == [
        f"{np.linalg.norm(gap[:-1] - gap[-1]):,.2f}",
        f"{abs(gap[-1]):,.2f}",
    ]


def test_published_values_and_substituted_data(calibration, tmp_path, read_page, undrawn):
    folder = shutil.copytree(calibration.folder, tmp_path / "copy")
    manifest = json.loads((folder / "study.json").read_text())
    manifest["paper"]["comparable"] = True
    for variant in manifest["variants"].values():
        for site, status in zip(variant["data"]["sites"], ("real", "absent", "real"), strict=True):
            site["status"] = status
    (folder / "study.json").write_text(json.dumps(manifest))
    write_report(Results(folder))
    page = read_page(folder)
    assert "C1, C2, C3, C4: real, in place of edge_iiotset. C5: absent." in page.text
    row = page.row("paper_table_4", "IoT", "published")
    assert (row["Share of anomalies"], row["Recall, change"], row["F1, majority"]) == ("0.465", "−0.075", "")
    assert page.row("paper_table_5", "1", "published")["Weight shift"] == "84.3"
    assert page.row("paper_table_7", "tcp.flags__median", "published")["Ranks gained"] == "+6"
    assert page.row("paper_table_8", "IoMT", "fedavg_platt_domain", "published")["Balanced accuracy"] == "0.607"


def test_the_papers_file_uses_the_studys_names():
    paper, study = Paper.load("calibration", comparable=True, departures=[]), Study.load("calibration")
    assert {variant for table in paper.tables.values() for variant, _, _ in table} <= {"", *study.variants}
    assert paper.sources == {name: site.source for name, site in study.variants["fedavg"].data.sites.items()}


def test_score_curves_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    p = rng.random(1000)
    rows = ScoredRows(rng.random(1000) < p**2, p, (p / (1 - p)).round(1))
    seen, said = calibration_curve(rows.anomalous, p, n_bins=10)
    assert np.array(reliability_bins(rows)) == pytest.approx(np.array([said, seen]))
    precision, recall, _ = precision_recall_curve(rows.anomalous, rows.odds)
    assert precisions(rows) == pytest.approx([precision[recall >= wanted][-1] for wanted in RECALLS])


def test_routing_skew_has_t_intervals_and_the_mean_last(routing):
    report = Report(routing)
    mean, half = divergences(report, report.variants["conventional"])
    seeds = [run_file(routing, "conventional", "skew", seed).query("feature == 'PC1'")["jsd"].mean() for seed in (0, 1)]
    low, high = stats.t.interval(0.95, 1, np.mean(seeds), stats.sem(seeds))
    assert (mean.iloc[0, -1], half.iloc[0, -1]) == pytest.approx(((low + high) / 2, (high - low) / 2))


def test_routing_page(routing, read_page):
    page, links = read_page(routing.folder), run_file(routing, "cut_0", "routing").set_index(["broker", "client"])
    assert "The delays are assumed" in page.text
    assert page.tables["delays"][2] == ["B2", "8", "0", "2", "4", "6"]
    assert page.row("routing", "cut_0", "B2")["C4"] == f"{links.at[('B2', 'C4'), 'rows']:,}"
    assert page.row("trade_off", "conventional")["Routing cost (Mbit)"] == "0.0000 ± 0.0000"
    found = pd.read_csv(routing.folder / "thresholds.csv").query("variant == 'cut_0'")
    shown = page.row("thresholds", "cut_0")["False-alarm rate, test"]
    assert shown.startswith(f"{found['test_false_alarm_rate'].mean():.4f}")
    ddos = routing.table("class:DDoS").loc["cut_0"]
    assert page.row("attack_recall", "cut_0")[f"DDoS ({ddos['rows']:,.0f} rows)"].startswith(f"{ddos['recall']:.3f}")


def test_an_autoencoder_has_no_accuracy_by_round(routing, read_page):
    page, figures = read_page(routing.folder), {path.stem for path in routing.folder.glob("figures/*")}
    assert figures & {"rounds", "rounds_auc", "class_mix"} == {"rounds_auc"}
    assert "target" not in page.tables
    assert "majority never raises an alarm" in page.text


def test_the_pareto_front_keeps_ties_and_drops_the_dominated():
    cost, loss = np.array([0, 0, 1, 2, 2, 3.0]), np.array([5, 5, 5, 1, 2, np.nan])
    assert pareto(cost, loss).tolist() == [True, True, False, True, False, False]
