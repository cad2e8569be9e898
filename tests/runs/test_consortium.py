"""Generated sites with a known answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedbench
from fedbench.core.errors import InputError
from fedbench.data.reading import read_table
from fedbench.data.times import read_times
from tests.tables import exports, flows, predictions, run

VARIANTS = ["alone", "federated", "pooled"]


def sites(*overrides, data="exports", only=VARIANTS):
    quick = ["rounds=15", "seeds=[0]", "train.lr=0.01", *overrides]
    return fedbench.run("sites", quick, data=data, label="attack", only=only, out="out", jobs=1, track=False)


def test_a_site_gains_the_attack_that_only_another_saw(workspace):
    exports(Path("exports"))
    results = sites("data.split=time")
    north = results.table("client:north")["recall"]
    # Half of its test attacks are scans, which it cannot know alone.
    assert north["alone"] < 0.6 < min(north["federated"], north["pooled"]) - 0.15
    assert results.table("client:quiet")["recall"].isna().all()
    for site in ("north", "south", "quiet"):
        split = pd.read_parquet("out/runs/federated/0/split.parquet")
        split = split[split["client"] == site]
        time = read_table(Path("exports")).frame["time"].astype(str)[split["row"]].groupby(split["part"].to_numpy())
        assert time.max()["train"] <= time.min()["validation"] <= time.max()["validation"] <= time.min()["test"]
    south = results.table("client:south").loc["federated"]
    assert south["days"] == pytest.approx(599 / 144)  # 600 test rows, ten minutes apart
    assert south["false_alarms_per_day"] == pytest.approx(south["fp"] / south["days"])


def test_a_split_by_time_shows_a_drift_that_a_random_one_hides(workspace):
    exports(Path("exports"), drift=True)
    rate = {
        s: sites(f"data.split={s}", only=["federated"]).table("client:south")["false_alarm_rate"]
        for s in ("random", "time")
    }
    assert rate["random"].item() < 0.03 < 0.3 < rate["time"].item()


def test_predict_applies_the_sites_own_threshold(cli):
    exports(Path("exports"))
    saved = predictions(sites(only=["federated"]), "federated").query("client == 'north'")
    command = ["predict", "out/runs/federated/0", "exports/north.csv", "--out", "scored.csv"]
    assert "--client" in cli(*command).err
    assert "Did you mean 'north'" in cli(*command, "--client", "nort").err
    cli(*command, "--client", "north")
    scored = pd.read_csv("scored.csv").loc[saved["row"]]
    threshold = pd.read_csv("out/thresholds.csv").set_index("scope").at["client:north", "threshold"]
    assert scored["predicted"].tolist() == saved["predicted"].tolist()
    assert (
        scored["alarm"].tolist() == (scored["score"] >= threshold).tolist() == (saved["predicted"] == "attack").tolist()
    )


def test_a_column_names_the_sites_as_files_do(workspace):
    files = exports(Path("exports"))
    pd.concat([frame.assign(site=name) for name, frame in sorted(files.items())]).to_csv("all.csv", index=False)
    by_file = sites(only=["federated"]).metrics
    assert sites("partition.column=site", data="all.csv", only=["federated"]).metrics.equals(by_file)
    with pytest.raises(InputError, match=r"one site.*partition.column"):
        sites(data="all.csv")


def test_each_site_is_held_out_in_turn(workspace):
    exports(Path("exports"))
    results = sites("data.split=site")
    assert list(results.table().index) == ["federated", "pooled"]
    split = pd.read_parquet("out/runs/pooled/0/without-1-north/split.parquet")
    assert (split["part"] == "test").equals(split["client"] == "north")
    saved = predictions(results, "pooled")
    right = (saved["label"] == saved["predicted"]).groupby(saved["client"])
    assert saved["row"].tolist() == list(range(9000))
    assert results.table().at["pooled", "accuracy"] == pytest.approx(right.mean().mean())
    assert results.table("client:south").at["pooled", "accuracy"] == pytest.approx(right.mean()["south"])


def test_compare_points_to_sites_when_given_several_files(cli):
    exports(Path("exports"))
    done = cli(
        "run", "seeds=[0]", "--only", "majority", "--data", "exports", "--label", "attack", "--no-track", "--jobs", 1
    )
    assert "fedbench run sites" in done.out


def seconds(*values, form=None):
    return read_times(read_table(pd.DataFrame({"t": values})).frame, ["t"], form)[0].tolist()


@pytest.mark.parametrize(
    ("values", "form"),
    [
        (["2024-02-01 00:00", "2024-02-13T01:00:00+01:00"], None),
        (["01/02/2024 00:00", "13/02/2024 00:00"], None),
        (["2/1/2024 12:00 AM", "2/13/2024 12:00 AM"], None),
        (["1-Feb-24", "13-Feb-24"], None),
        (["2024-02-01", "13.02.2024"], None),
        ([1706745600000, 1707782400000], None),
        ([20240201, 20240213], "%Y%m%d"),
    ],
)
def test_times_in_usual_forms(values, form):
    assert seconds(*values, form=form) == [1706745600, 1707782400]


def test_unclear_times_are_refused_with_the_key_that_settles_them():
    for values in (
        ["01/02/2024", "03/02/2024"],
        ["13/01/2024", "01/14/2024"],
        ["10:00", "11:00"],
        ["2024-01-01", "2024-45-01"],
    ):
        with pytest.raises(InputError, match=r"data\.time_format"):
            seconds(*values)
    assert np.diff(seconds("01/02/2024", "03/02/2024", form="%d/%m/%Y")) == 2 * 86_400


def test_a_site_scores_its_own_export_though_it_lacks_a_column(workspace):
    exports(Path("exports"))["north"].drop(columns="size").to_csv("exports/north.csv", index=False)
    saved = predictions(sites(only=["federated"]), "federated").query("client == 'north'")
    scored = fedbench.load_model("out/runs/federated/0").predict("exports/north.csv", "north")
    np.testing.assert_allclose(scored.loc[saved["row"], "p_attack"], saved["p_attack"], atol=1e-12)


def test_variants_share_a_split_when_only_one_uses_the_sites(workspace):
    frame = flows().round(0).assign(site=np.resize(["a", "b", "c"], 700))
    variants = {"real": {"partition": {"kind": "column", "column": "site"}}, "simulated": {}}
    for name in variants:
        run({"variants": variants}, {"partition.clients": None}, data=frame, only=[name], out=name)
    real, simulated = (pd.read_parquet(f"{name}/runs/{name}/0/split.parquet")[["row", "part"]] for name in variants)
    assert real.equals(simulated)


def test_files_that_are_no_sites_share_one_timeline(workspace):
    Path("days").mkdir()
    frame = flows().assign(ts=1.7e9 + np.arange(700) * 60)
    frame[:300].to_csv("days/1.csv", index=False)
    pd.concat([frame[:10].assign(ts=1.8e9), frame[300:]]).to_csv("days/0.csv", index=False)  # late repeats, read first
    run(overrides={"data.split": "time"}, data="days", only=["majority"])
    split = pd.read_parquet("out/runs/majority/0/split.parquet")
    assert split.query("part == 'test'")["row"].tolist() == list(range(270, 410))


def test_a_test_file_must_come_from_known_sites(workspace):
    exports(Path("exports"))["north"].to_csv("later.csv", index=False)
    with pytest.raises(InputError, match="site 'later' is none of the training data's"):
        sites("data.test=later.csv")
