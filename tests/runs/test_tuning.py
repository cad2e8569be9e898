import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

import fedbench
from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.runs import expand
from fedbench.runs.execute import Options, engine
from fedbench.runs.tracking.publish import publish
from fedbench.runs.tuning.search import Search
from fedbench.runs.tuning.space import Space
from fedbench.runs.tuning.tune import tune
from tests.tables import flows

STUDY = {
    "data": {"label": "attack"},
    "partition": {"clients": 3},
    "model": {"hidden": [8]},
    "rounds": 8,
    "seeds": [0],
    "variants": {
        "prox": {"train": {"mu": 0.01}},
        "rf": {"model": {"kind": "random_forest", "trees": 5}, "strategy": {"kind": "central"}},
        "dnn": {"strategy": {"kind": "central"}},
    },
}


def tuned(overrides=None, trials=3, out="out", data=None):
    options = Options(flows() if data is None else data, Path(out), jobs=1, track=False)
    return tune(Study.load(STUDY, overrides or {}), options, trials)


def searched(folder, trials, **options):
    """The table and trainer of a search alone, without the comparison that follows it."""
    study, options = Study.load(STUDY, {"rounds": 2}, ["prox"]), Options(flows(), jobs=1, **options)
    folder.mkdir(exist_ok=True)
    with engine(study, options) as (expander, trainer):
        search = Search(Space(study, expander), trainer, folder)
        search.extend(trials, options.progress)
        return search.table(), trainer


def trials(out="out"):
    return pd.read_csv(Path(out) / "trials.csv")


def test_a_search_from_start_to_best_yaml(workspace):
    budget = {"objective": "recall", "false_alarm_budget": 0.05}
    results = tuned({"seeds": [0, 1], "tune.thresholds": budget})
    table = trials()
    assert table[["state", "train.mu"]][:2].values.tolist() == [["baseline", 0], ["complete", 0.01]]
    assert results.manifest["tuning"]["best"] == {"train.mu": pytest.approx(table["train.mu"][table["value"].idxmax()])}
    curve = results.rounds.query("variant == 'default' and seed == 0 and part == 'validation' and metric == 'macro_f1'")
    assert table["value"][1] == pytest.approx(curve["value"].iloc[-1])
    assert list(results.table().index) == ["default", "tuned", "rf", "dnn"]
    parts = [pd.read_parquet(f"out/runs/tuned/{seed}/split.parquet")["part"] for seed in (0, 1)]
    assert parts[0].equals(parts[1])
    thresholds = pd.read_csv("out/thresholds.csv").groupby("variant")
    assert thresholds["validation_false_alarm_rate"].max().le(0.05).to_dict() == dict.fromkeys(
        ["dnn", "rf", "tuned"], True
    )
    assert thresholds["test_false_alarm_rate"].mean()["rf"] == pytest.approx(
        results.table().at["rf", "false_alarm_rate"]
    )
    again = fedbench.run("out/best.yaml", data=flows(), out="again", jobs=1, track=False)
    assert again.metrics.equals(results.metrics)


def test_test_rows_change_no_trial_and_no_choice(workspace, monkeypatch):
    def choices(out, **options):
        best = tuned(out=out, **options).manifest["tuning"]["best"]
        return trials(out).to_csv(), best, pd.read_csv(f"{out}/thresholds.csv")["threshold"].tolist()

    def scrambled(*arguments, prepare=expand.prepare):
        data = prepare(*arguments)
        y = data.y.copy()
        y[data.test] = np.random.default_rng(0).permutation(y[data.test])
        return replace(data, meta=data.meta.assign(y=y))

    for seed in (1, 2):
        flows(seed=seed)[: 100 * seed].to_csv(f"test{seed}.csv", index=False)
    assert choices("a", overrides={"data.test": "test1.csv"}) == choices("b", overrides={"data.test": "test2.csv"})
    assert fedbench.Results("b").table().at["tuned", "rows"] == 200
    honest = choices("c")
    monkeypatch.setattr(expand, "prepare", scrambled)
    assert choices("d") == honest
    assert fedbench.Results("d").table().at["rf", "accuracy"] < fedbench.Results("c").table().at["rf", "accuracy"]


def test_a_stopped_search_resumes_and_a_larger_one_extends_it(workspace, monkeypatch):
    space = {"tune.space": {"train.lr": {"low": 1e-5, "high": 0.1, "log": True}}}
    tuned(space, 12, "whole")
    tell = Search._tell

    def interrupted(self, trial, *rest):
        if trial.number == 2:
            raise KeyboardInterrupt
        tell(self, trial, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Search, "_tell", interrupted)
        tuned(space, 5)
    tuned(space, 5)
    tuned(space, 12)
    assert trials().drop(columns="trial").equals(trials("whole").drop(columns="trial"))
    assert trials().query("state == 'pruned'")["rounds"].between(2, 7).sum() > 0
    (name,) = optuna.get_all_study_names("sqlite:///out/optuna.db")
    assert len(optuna.load_study(study_name=name, storage="sqlite:///out/optuna.db").trials) == 13


STEP = """
class Step:
    def aggregate(self, weights, updates):
        return weights + SIZE * sum(update.delta for update in updates) / len(updates)
"""


@pytest.mark.parametrize(
    "space", [{"strategy.kind": ["fedavg", "b.py:Step"]}, {"strategy": [{"kind": "fedavg"}, {"kind": "b.py:Step"}]}]
)
def test_editing_a_plug_in_that_only_the_space_names_starts_a_new_search(workspace, space):
    def search(size):
        Path("b.py").write_text(STEP.replace("SIZE", size))
        overrides = {"tune.space": space, "tune.objective": "log_loss", "tune.thresholds": None, "rounds": 2}
        name = tuned(overrides, 4).manifest["tuning"]["search"]
        (key,) = space
        return name, trials()["value"][trials()[key].fillna("").str.contains("b.py")].min()

    (first, frozen), (second, moving) = search("0"), search("3")
    assert first != second
    assert moving < frozen
    assert search("0") == (first, frozen)


PLUGINS = {
    "client": "from fedbench import Client\nclass Mine(Client):\n    private = ('LAYER',)\n",
    "partition": """
import numpy as np
class Mine:
    def __init__(self, extra: int = 0):
        self.extra = extra
    def assign(self, x, y, rng):
        return np.arange(len(y)) % (2 + self.extra * len('LAYER'))
""",
}


@pytest.mark.parametrize(
    ("section", "overrides"),
    [
        ("client", {"client.kind": "mine.py:Mine"}),
        ("client", {"tune.space": {"client.kind": ["default", "mine.py:Mine"]}}),
        ("partition", {"partition": {"kind": "mine.py:Mine", "extra": 1}}),
        ("partition", {"tune.space": {"partition.kind": ["dirichlet", "mine.py:Mine"]}}),
        # The edit leaves the variant's own clients as they were, and changes only a trial's.
        ("partition", {"partition.kind": "mine.py:Mine", "tune.space": {"partition.extra": [0, 1]}}),
    ],
)
def test_an_edited_client_or_partitioner_makes_another_search(workspace, section, overrides):
    def identity(layer):
        Path("mine.py").write_text(PLUGINS[section].replace("LAYER", layer))
        return Space(Study.load(STUDY, overrides), expand.Expander(flows(), workspace)).identity()

    assert identity("output") == identity("output") != identity("hidden1")


def test_a_damaged_store_is_named_and_left_as_it_is(workspace):
    store = Path("a %41?/optuna.db")
    table, _ = searched(store.parent, 1)
    whole = store.read_bytes()
    damage = (b"not a database" * 100, whole[: len(whole) // 2], whole[:-4096] + b"\xff" * 4096)
    for content, fresh in zip(damage, (False, False, True), strict=True):
        store.write_bytes(content)
        with pytest.raises(InputError, match=r"store 'a %41\?/optuna.db' is damaged.*move it away"):
            searched(store.parent, 1, fresh=fresh)
        assert store.read_bytes() == content
    store.rename("damaged.db")
    again, trainer = searched(store.parent, 1)
    assert again.equals(table)
    assert trainer.cached == trainer.trainings == 2


def test_trials_are_nested_runs_that_an_extension_does_not_repeat(workspace):
    assert publish(tuned(trials=2)) == 1 + 3 + 8
    publish(tuned(trials=3))
    with sqlite3.connect("mlflow.db") as db:
        names = [name for (name,) in db.execute("SELECT name FROM runs WHERE name LIKE 'trial%' OR name = 'search'")]
    assert sorted(names) == ["search", "trial 0", "trial 1", "trial 2"]


def test_a_diverging_trial_fails_alone_and_any_key_can_be_searched(workspace):
    space = {"train.lr": [0.05, 1e30], "model.hidden": [[4], [4, 4]], "train.epochs": {"low": 1, "high": 3}}
    results = tuned({"tune.space": space, "train.optimizer": "sgd"}, 5)
    searched = trials().dropna(subset="trial")
    assert (searched["state"] == "failed").equals(searched["train.lr"] == 1e30)
    assert set(searched["state"]) == {"failed", "complete"}
    assert not results.failures


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tune.space.train.mu": {"low": 0, "high": 1, "log": True}}, "`low` above 0"),
        ({"tune.space.train.mu": {"low": 1, "high": 0.1}}, "`low` must be below"),
        ({"tune.space.train.mu": {"low": -1, "high": 1}}, "train.mu is -1"),
        ({"tune.space.train.mu": {"low": 0.1, "hihg": 1}}, "Did you mean 'high'"),
        ({"tune.space.train.muu": [1, 2]}, "Did you mean 'train.mu'"),
        ({"tune.space.partition.clients": [2, 9000]}, "only 490 training rows"),
        ({"tune.space.data.split_seed": [1, 2]}, "which rows are held out"),
        ({"tune.variant": "rf"}, "changes nothing"),
        ({"tune.variant": "prx"}, "Did you mean 'prox'"),
        ({"tune.thresholds.per": "domain"}, "needs data.sites"),
        ({"tune.thresholds.objective": "recall"}, "false_alarm_budget"),
    ],
)
def test_a_bad_search_is_refused_before_any_trial(workspace, overrides, message):
    with pytest.raises(InputError, match=message):
        tuned(overrides)
    assert not Path("out").exists()


def test_a_test_file_with_new_classes_needs_a_binary_task(workspace):
    flows({"normal": 30, "worm": 20}).iloc[:, ::-1].to_csv("test.csv", index=False)
    options = {"data": flows(), "only": ["rf"], "jobs": 1, "track": False}
    with pytest.raises(InputError, match="lacks: worm"):
        fedbench.run(STUDY, ["data.test=test.csv"], **options)
    results = fedbench.run(STUDY, ["data.test=test.csv", "data.task=binary"], **options)
    assert results.table("class:worm").at["rf", "rows"] == 20
    split = pd.read_parquet(results.folder / "runs/rf/0/split.parquet")
    assert split["part"].value_counts().to_dict() == {"train": 613, "validation": 87, "test": 50}
