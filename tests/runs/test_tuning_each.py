"""`tune.spaces`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedbench
from fedbench import Study
from fedbench.runs.execute import Options
from fedbench.runs.tuning.tune import tune
from tests.tables import flows

STUDY = {
    "data": {"label": "attack"},
    "partition": {"clients": 3},
    "model": {"hidden": [4]},
    "rounds": 2,
    "seeds": [0, 1],
    "sweep": {"partition.alpha": [0.5, 5]},
    "variants": {
        "avg": {},
        "rf": {"model": {"kind": "random_forest", "trees": 3}, "strategy": {"kind": "central"}},
    },
    "tune": {
        "spaces": {
            "avg": {"train.lr": {"low": 1e-3, "high": 0.1, "log": True}, "train.class_weight": ["none", "balanced"]},
            "rf": {"model.min_leaf": {"low": 1, "high": 30}},
        }
    },
}


def tuned(overrides=None, trials=3, data=None, only=()):
    options = Options(flows() if data is None else data, Path("out"), jobs=1, track=False)
    return tune(Study.load(STUDY, overrides or {}, only), options, trials)


def searches():
    return pd.read_csv("out/searches.csv")


def test_each_variant_gets_the_same_trials_and_its_best_settings(workspace):
    results, trials = tuned(), searches()
    assert trials.groupby("variant")["trial"].agg(list).to_dict() == {"avg": [0, 1, 2], "rf": [0, 1, 2]}
    best = trials.loc[trials.groupby("variant")["value"].idxmax()].set_index("variant")
    final = results.rounds.query("seed == 0 and round == 2 and part == 'validation' and metric == 'macro_f1'")
    assert len(final) == 2
    assert best.at["avg", "value"] == pytest.approx(final["value"].mean())

    study = Study.load("out/best.yaml")
    assert [study.variants[name].train.lr for name in final["variant"]] == [best.at["avg", "train.lr"]] * 2
    assert study.variants["rf"].model["min_leaf"] == best.at["rf", "model.min_leaf"]
    assert {settings.data.split_seed for settings in study.variants.values()} == {0}
    again = fedbench.run("out/best.yaml", data=flows(), jobs=1, track=False)
    assert again.cached == again.trainings

    tuned(trials=2, overrides={"seeds": [0]})  # the store has more, which would make budgets unequal
    pd.testing.assert_frame_equal(searches(), trials[trials["trial"] < 2].reset_index(drop=True))


def test_with_data_sets_the_first_is_searched_and_only_its_split_is_fixed(workspace):
    Path("root").mkdir()
    flows().to_csv("root/a.csv", index=False)
    datasets = {"a": {"source": "a.csv"}, "b": {"source": "absent.csv"}}
    results = tuned({"datasets": datasets, "seeds": [3]}, 1, Path("root"), ["rf"])
    assert (results.data_name, list(results.manifest["variants"])) == ("a", ["rf"])
    splits = {name: each.variants["rf"].data.split_seed for name, each in Study.load("out/best.yaml").datasets.items()}
    assert splits == {"a": 3, "b": None}


def test_a_variant_whose_trials_all_fail_keeps_its_settings(workspace, caplog):
    keys = {"train.optimizer": "sgd", "tune.spaces.avg.train.lr": {"low": 1e30, "high": 1e31}, "seeds": [0]}
    results = tuned(keys, 1, only=["avg"])
    assert np.isnan(searches()["value"]).all()
    assert "diverged" in searches()["reason"][0]
    assert "Every trial of avg failed" in caplog.text
    assert not results.failures


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tune.variant": "rf"}, "write tune.spaces=null"),
        ({"tune.spaces.avgg.train.mu": [0, 1]}, "unknown variant 'avgg'"),
        ({"tune.spaces.avg_alpha5.train.mu": [0, 1]}, "names avg_alpha5 twice"),
        ({"tune.spaces.avg.partition.alpha": [1, 2]}, "is swept"),
        ({"tune.spaces.rf.train.lr": [1, 2]}, "tune.spaces.rf.*changes nothing"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(workspace, keys, message):
    with pytest.raises(ValueError, match=message):
        tuned(keys)
    assert not Path("out").exists()


def test_the_best_settings_replace_a_swept_variants_own(workspace):
    name = next(name for name in Study.load(STUDY).variants if name.startswith("avg"))
    tuned({f"variants.{name}.train.lr": 0.5, "seeds": [0]}, 1, only=["avg"])
    assert Study.load("out/best.yaml").variants[name].train.lr == searches().at[0, "train.lr"]
