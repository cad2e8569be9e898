"""The page for real sites, on generated ones with a known answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import fedbench
from fedbench.report.intervals import binomial
from tests.tables import exports, predictions

pytestmark = [pytest.mark.report, pytest.mark.usefixtures("workspace", "undrawn")]


def sites(*overrides, only):
    quick = ["rounds=15", "seeds=[0]", "train.lr=0.01", *overrides]
    return fedbench.run("sites", quick, data="exports", label="attack", only=only, out="out", jobs=1, track=False)


def exported(name):
    return pd.read_csv(f"out/tables/{name}.csv", index_col=["Site", "Variant"])


@pytest.mark.parametrize(("hits", "rows"), [(0, 40), (1, 1), (3, 417), (182, 183), (5000, 5000)])
def test_intervals_equal_scipys_and_more_seeds_do_not_narrow_them(hits, rows):
    found = binomial(np.array([hits, hits, np.nan]), np.array([rows, rows, np.nan]), ".3f")
    assert (found.mean, found.low, found.high) == pytest.approx((hits / rows, *binomtest(hits, rows).proportion_ci()))


def test_it_shows_what_a_site_gains(read_page):
    exports(Path("exports"))
    results = sites("data.split=time", only=["alone", "federated"])
    page, north = read_page(results.folder), results.table("client:north")
    assert list(page.tables)[:5] == ["site_answer", "new_attacks", "variants", "site_alarms", "site_gains"]
    row = page.row("site_answer", "north", "join")
    assert [row["Caught"], row["Caught alone"]] == [f"{north.at[v, 'recall']:.1%}" for v in ("federated", "alone")]
    assert [row[:2] for row in page.tables["new_attacks"][1:]] == [
        ["north", "scan"],
        ["quiet", "flood"],
        ["quiet", "scan"],
    ]
    ours = north.loc["federated"]
    tp, fn, fp, tn = (int(ours[count]) for count in ("tp", "fn", "fp", "tn"))
    low, high = binomtest(tp, tp + fn).proportion_ci()
    row = page.row("site_alarms", "north", "federated")
    assert (row["Caught"], row["Share caught"]) == (str(tp), f"{ours['recall']:.1%} [{low:.1%}, {high:.1%}]")
    assert row["Budget held"] == ("yes" if fp / (fp + tn) <= 0.01 else "no")
    saved = exported("site_alarms").loc["north", "federated"]
    assert saved["Threshold"] == pytest.approx(ours["threshold"])
    assert saved["False alarms a day"] == pytest.approx(ours["false_alarms_per_day"])
    most = binomtest(fp, fp + tn).proportion_ci().high * (fp + tn) / ours["days"]
    assert saved["False alarms a day high"] == pytest.approx(most)
    # Half of north's test attacks are scans, which only south trained on.
    gain = float(page.row("site_gains", "north", "federated")["Share caught (points)"])
    assert 15 < gain == pytest.approx(100 * (ours["recall"] - north.at["alone", "recall"]), abs=0.05)
    assert page.row("site_alarms", "quiet", "alone")["Share caught"] == "no attacks"
    quiet = results.table("client:quiet").loc["federated"]
    assert page.row("site_differences", "quiet")["Feature JSD (bits)"] == f"{quiet['jsd']:.3f}"
    assert "This is a simulation" in page.text
    assert "Too few normal rows" not in page.text
    assert "The audit of the data also notes: Calling every row 'normal' is 83.9% accurate" in page.text


def test_it_shows_a_drift_under_time_that_random_hides(read_page):
    exports(Path("exports"), drift=True)
    page = read_page(sites("data.split=random", only=["federated"]).folder)
    assert exported("site_alarms").at[("south", "federated"), "False-alarm rate high"] < 0.05
    assert "The split is random" in page.text
    page = read_page(sites("data.split=time", only=["federated"]).folder)
    assert exported("site_alarms").at[("south", "federated"), "False-alarm rate low"] > 0.3
    assert page.row("site_alarms", "south")["Budget held"] == "no"
    assert "The split is by time" in page.text


def test_sites_held_out_with_several_classes_and_too_few_rows(read_page):
    exports(Path("exports"), rows=300)
    results = sites("data.split=site", "data.task=multiclass", "rounds=3", only=["alone", "federated"])
    page = read_page(results.folder)
    attacks = predictions(results, "federated").query("client == 'south' and label != 'normal'")
    row = page.row("site_alarms", "south")
    assert (row["Attacks"], row["Caught"]) == (str(len(attacks)), str((attacks["predicted"] != "normal").sum()))
    rows = pd.read_csv("out/thresholds.csv").set_index("scope").at["client:south", "validation_normal_rows"]
    assert f"south has {rows} normal validation rows at the other sites, and a budget of 1% needs 99." in page.text
    assert "site_gains" not in page.tables
    assert float(page.row("site_differences", "quiet")["Feature JSD (bits)"]) > 0


def test_sites_held_out_in_a_binary_task_have_recall_by_attack(read_page):
    rows = pd.concat(exports(Path("exports"), rows=300)[site] for site in ("north", "quiet", "south"))
    results = sites("data.split=site", "rounds=3", only=["alone", "federated"])
    page, saved = read_page(results.folder), predictions(results, "federated")
    saved = saved.assign(attack=rows["attack"].to_numpy()[saved["row"]], alarm=saved["predicted"] == "attack")
    scans = saved.query("attack == 'scan'")
    assert results.table("class:scan").loc["federated", ["recall", "rows"]].tolist() == [
        scans["alarm"].mean(),
        len(scans),
    ]
    south, row = scans.query("client == 'south'"), page.row("site_attacks", "south", "scan")
    assert (row["Caught by federated"], row["Test rows here"]) == (f"{south['alarm'].mean():.1%}", str(len(south)))
    assert row["Rows at other sites"] == str(len(scans) - len(south))
    assert "attack_recall" in page.tables
    assert page.row("site_answer", "south", "cannot tell")["Why"].startswith("It was held out")
