"""What the terminal and the page both say about doubtful numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Results
from tests.tables import exports, flows

pytestmark = [pytest.mark.report, pytest.mark.usefixtures("undrawn")]
QUICK = ["rounds=2", "seeds=[0]", "--label", "attack", "--jobs", 1, "--no-track", "--out", "out"]


def test_sites_that_lack_labels_or_normal_validation_rows_are_named(cli, read_page):
    files = exports(Path("exports"), rows=1500)
    north, south = files["north"].sort_index(), files["south"].sort_index()
    north.loc[1040:1210, "attack"] = "flood"  # all of its validation rows
    south["attack"] = south["attack"].where(np.arange(1500) % 10 == 0)
    north.to_csv("exports/north.csv", index=False)
    south.to_csv("exports/south.csv", index=False)
    done = cli("run", "sites", "data.split=time", *QUICK, "--data", "exports", "--only", "alone,federated")
    for text in (done.out, read_page(Path("out")).text):
        assert text.count("north has 0 normal validation rows") == 1
        assert "No threshold could be set for it." in text
        assert "False alarms a day are withheld for 'south' (10%)" in text
        assert "(south: 1,350 of 1,500)" in text
    daily = Results("out").metrics.query("metric == 'false_alarms_per_day'")
    assert set(daily["scope"]) == {"client:north", "client:quiet"}


def test_the_miss_rate_by_original_rows_is_shown(cli, read_page):
    pd.concat([flows(), *[flows({"flood": 10}, seed=1)] * 20]).to_csv("flows.csv", index=False)
    done = cli("run", *QUICK, "--data", "flows.csv", "--only", "majority,fedavg_iid")
    assert "misses by original rows" in done.out
    assert read_page(Path("out")).row("original_rows", "majority")["Miss rate by original rows"] == "1.000"


def test_a_leak_stands_beside_the_answer_and_a_handled_warning_at_the_end(cli, read_page):
    frame = flows({"normal": 400, "dos": 200, "scan": 30})
    frame.assign(verdict=frame["attack"].map({"normal": 0.5, "dos": 1.5, "scan": 2.5}) + frame["noise"] / 99).to_csv(
        "flows.csv", index=False
    )
    cli("run", *QUICK, "--data", "flows.csv", "--only", "majority")
    text = read_page(Path("out")).text
    assert text.index("see the warnings") < text.index("'verdict' alone gives the label away") < text.index("Summary")
    assert text.index("With under 50 rows") > text.rindex("Data and settings")
