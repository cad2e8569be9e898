"""`label_check`, from the study to the stored verdicts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.partition import PARTITIONERS
from fedbench.simulation.hostile import hostile_sites
from fedbench.simulation.label_check import count_by_group
from fedbench.simulation.threads import one_core
from tests.runs.test_hostile import AUTOENCODER, TREES, values
from tests.tables import careless_sites, predictions, prepared, run

BY_SITE = {"kind": "column", "column": "site"}
NETWORK = {"train": {"lr": 0.01}}
PLUG_INS = """
class Private:
    private = ("output",)
class NeedsAll:
    def aggregate(self, weights, updates):
        return weights + (updates[0].delta if len(updates) == 4 else float("nan"))
"""


def labels(results, variant):
    return pd.read_parquet(results.folder / "runs" / variant / "0" / "labels.parquet").set_index(["client", "label"])


def check(variants, **options):
    study = {"label_check": True, "partition": BY_SITE, "variants": variants}
    return run(study, {"partition.clients": None}, data=careless_sites(), **options)


def test_a_careless_site_is_named_and_a_lone_class_is_not_judged(workspace):
    results = check({"trees": TREES, "network": NETWORK, "central": {"strategy": {"kind": "central"}}})
    for variant in ("trees", "network"):
        own = {"client:careless": 1, "client:lone": 0, "client:north": 0, "client:south": 0}
        assert values(results, variant, "doubted") == {"all": 1} | own
        found = labels(results, variant)
        careless, worm = found.loc["careless", "normal"], found.loc["lone", "worm"]
        assert (careless["called"], careless["disagreement"]) == ("flood", pytest.approx(1 / 3, abs=0.07))
        assert (worm["verdict"], worm["disagreement"]) == ("few_peers", 1)

        split = pd.read_parquet(results.folder / "runs" / variant / "0" / "split.parquet").query("part == 'train'")
        trained = careless_sites().iloc[split["row"]]
        assert found["rows"].to_dict() == trained.groupby(["site", "attack"]).size().to_dict()
        assert values(results, variant, "labels_checked")["all"] == pytest.approx((trained["attack"] != "worm").mean())
    assert not values(results, "central", "doubted")


def test_it_changes_no_result_and_survives_the_cache_and_a_refit(workspace):
    refit = NETWORK | {"refit": {"kind": "head"}}
    variants = {"plain": NETWORK | {"label_check": False}, "checked": NETWORK, "refit": refit}
    first = check(variants)
    assert predictions(first, "checked").equals(predictions(first, "plain"))
    assert values(first, "checked", "bytes_up") == values(first, "plain", "bytes_up")
    assert not values(first, "plain", "doubted")
    found, again = labels(first, "checked"), check(variants)
    assert again.cached == 3
    assert labels(again, "checked").equals(found)
    assert labels(again, "refit").equals(found)


@pytest.mark.parametrize("keys", [TREES, NETWORK], ids=["trees", "network"])
def test_a_sites_labels_reach_every_model_but_the_one_that_scores_them(keys):
    study = {"rounds": 2, "partition": {"kind": "iid", "clients": 4}, **keys}
    variants = {"clean": {}, "flipped": {"poison": {"kind": "label_flip"}}}
    plans, data = Study.load(study | {"variants": variants}).variants, prepared()
    partition = PARTITIONERS.build(plans["clean"].partition).partition(data, 0)
    clean, flipped = (count_by_group(data, partition, plan, 0, 2, one_core) for plan in plans.values())
    (hostile,) = hostile_sites(plans["flipped"], data, partition, 0)
    assert sorted(site for group in clean for site in group.left_out) == [0, 1, 2, 3]
    for before, after in zip(clean, flipped, strict=True):
        assert np.array_equal(before.counts[hostile, ::-1], after.counts[hostile]) == (hostile in after.left_out)


def test_without_a_model_it_cannot_tell_and_the_run_stands(workspace):
    Path("own.py").write_text(PLUG_INS)
    results = check({"mine": {"strategy": {"kind": "own.py:NeedsAll"}}})
    assert not results.failures
    assert labels(results, "mine")["verdict"].tolist() == ["no_model"] * 4
    assert np.isnan(list(values(results, "mine", "doubted").values())).all()
    assert set(values(results, "mine", "labels_checked").values()) == {0}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"partition": {"clients": 2}}, "3 or more clients with training rows, but there are 2"),
        ({"privacy": {"clip": 1}, "train": {"class_weight": "none"}}, "set label_check=false"),
        ({"client": {"kind": "own.py:Private"}}, "needs a shared model"),
        ({"partition": {"clients": 5}, "strategy": {"kind": "krum", "hostile": 1}}, "without 1 of the 5 clients"),
        (AUTOENCODER, "a model learns only one"),
        ({"partition": BY_SITE, "data": {"split": "site"}}, "Choose another split"),
    ],
)
def test_what_is_refused_before_any_training(workspace, monkeypatch, keys, message):
    Path("own.py").write_text(PLUG_INS)
    monkeypatch.setattr("fedbench.runs.workers.train", None)
    with pytest.raises(InputError, match=message):
        run({"label_check": True, **keys}, {"partition.clients": None})
