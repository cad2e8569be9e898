"""The page and the terminal for a run over a network, made by stripping a simulation to what that has."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fedbench
from fedbench.cli.display import show_results
from fedbench.report.write import write_report
from tests.tables import exports

pytestmark = [pytest.mark.report, pytest.mark.usefixtures("workspace", "undrawn")]
UNMEASURED = r"auc|threshold|membership_.*|(label_)?jsd|days|false_alarms_per_day|time|time_to_target"
CONSORTIUM = {
    "sites": ["north", "quiet", "south"],
    "secure_sum": True,
    "left_out": {
        "pooled": "central training needs all rows in one place",
        "<i>majority</i>": "central training needs all rows in one place",
    },
}


def strip(folder):
    for name, drop in {"results": UNMEASURED, "rounds": UNMEASURED, "timings": "(?!train_seconds).*"}.items():
        table = pd.read_csv(folder / f"{name}.csv")
        table[~table["metric"].str.fullmatch(drop)].to_csv(folder / f"{name}.csv", index=False)
    for path in [folder / "thresholds.csv", *folder.rglob("*.parquet")]:
        path.unlink()
    for path in [folder / "tables", folder / "figures", *folder.glob("runs/alone*/*/model")]:
        shutil.rmtree(path)
    manifest = json.loads((folder / "study.json").read_text())
    (folder / "study.json").write_text(json.dumps(manifest | {"consortium": CONSORTIUM}))
    return fedbench.Results(folder)


def test_counts_alone_give_the_same_answer_and_nothing_speaks_of_a_simulation(read_page, capsys):
    exports(Path("exports"), rows=1200)
    options = {"data": "exports", "label": "attack", "only": ["alone", "federated"], "jobs": 1, "track": False}
    simulated = fedbench.run("sites", ["rounds=5", "seeds=[0]", "data.split=time"], out="out", **options)
    before = read_page(simulated.folder)
    results = strip(simulated.folder)
    write_report(results)
    show_results(results, has_report=True)
    page, terminal = read_page(results.folder), capsys.readouterr().out
    for name in ("site_answer", "new_attacks", "site_attacks", "site_gains"):
        assert page.tables[name] == before.tables[name]
    for text in (page.text, terminal):
        assert "Left out pooled and <i>majority</i>: central training needs all rows in one place." in text
        assert re.search(r"south has \d\d normal validation rows, and a budget of 1% needs 99", text)
        assert not re.findall(r"(?i)simulat|virtual|, all rows|, own rows|AUC|JSD|thresholds\.csv|CPU", text)
    assert "i" not in page.tags
    assert "Threshold" not in page.tables["site_alarms"][0]
    assert "  south: cannot tell. " in terminal
