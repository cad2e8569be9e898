"""What a release stored must open in every later one. The samples are generated rows: never regenerate or edit them."""

import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest

from fedbench import Results, Study, load_model
from fedbench.report.write import write_report
from fedbench.results.format import FORMAT
from fedbench.runs.tracking.entries import variant_entries
from tests.tables import predictions


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request, workspace):
    shutil.copytree(Path(__file__).parent / str(request.param), workspace, dirs_exist_ok=True)


def test_studies_load_with_the_settings_that_they_ran_with(sample):
    for study, folder in [("study.yaml", "run"), ("tuned/best.yaml", "tuned")]:
        for name, stored in Results(folder).manifest["variants"].items():
            assert Study.load(study).variants[name] == Study.load(stored["settings"]).variants["default"]


def test_results_open_report_and_publish(sample):
    results = Results("run")
    assert results.table()["rows"].tolist() == [40] * 6
    assert [len(entry.children) for entry in variant_entries(results)] == [1] * 6
    write_report(results)
    assert "The forest beats chance" in Path("run/report.html").read_text()


def test_models_give_their_stored_predictions(sample):
    results = Results("run")
    for variant in results.manifest["variants"]:
        for client, saved in predictions(results, variant).groupby("client"):
            scored = load_model(f"run/runs/{variant}/0").predict("rows.csv", client).loc[saved["row"]]
            assert scored["p_attack"].tolist() == pytest.approx(saved["p_attack"].tolist(), abs=1e-6)
            assert scored["predicted"].tolist() == saved["predicted"].tolist()


def test_every_variant_has_the_facts_that_its_method_states_today(sample):
    for name, stored in Results("run").manifest["variants"].items():
        facts = Study.load("study.yaml").variants[name].stored_facts()
        existed = [path for path in facts["reads"] if path.partition(".")[0] in stored["settings"]]
        assert stored["facts"] == facts | {"reads": existed}


def test_the_tuning_store_holds_its_trials(sample):
    name = Results("tuned").manifest["tuning"]["search"]
    trials = optuna.load_study(study_name=name, storage="sqlite:///tuned/optuna.db").trials
    assert [t.params["train.mu"] for t in trials] == pytest.approx(
        pd.read_csv("tuned/trials.csv")["train.mu"][1:].tolist()
    )


def test_a_newer_format_is_refused(sample):
    path = Path("run/study.json")
    path.write_text(path.read_text().replace('"format": ', '"format": 9'))
    with pytest.raises(ValueError, match="newer fedbench"):
        Results("run")
