import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from fedbench.data.reading import read_table
from fedbench.results.detector import Detector
from tests.oracles import sklearn_metrics
from tests.tables import flows, predictions, run

CLASSES = pd.Index(["normal", "dos", "scan"])
SMALL = ["rounds=2", "seeds=[0]", "--label", "attack", "--jobs", "1", "--out", "out", "--no-track"]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("compared"))
        patch.delenv("FEDBENCH_CACHE", raising=False)
        return run(overrides={"seeds": [0, 1], "variants.rf.model.trees": 20}, out=folder / "out")


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("variant", ["majority", "rf", "lightgbm", "dnn", "fedavg_iid", "fedprox_skewed"])
def test_metrics_equal_scikit_learn_on_the_saved_predictions(compared, variant):
    saved = predictions(compared, variant)
    y, predicted = CLASSES.get_indexer(saved["label"]), CLASSES.get_indexer(saved["predicted"])
    found = compared.metrics.query("variant == @variant and seed == 0").set_index(["scope", "metric"])["value"]
    expected = sklearn_metrics(y, saved["p_" + CLASSES].to_numpy(), predicted)
    assert found["all"][list(expected)].to_dict() == pytest.approx(expected)
    each = precision_recall_fscore_support(y, predicted, zero_division=np.nan)
    np.testing.assert_allclose(
        [found[f"class:{name}"][["precision", "recall", "f1", "rows"]] for name in CLASSES],
        np.transpose(each),
    )
    for client, rows in saved.groupby("client"):
        assert found[f"client:{client}", "accuracy"] == pytest.approx((rows["label"] == rows["predicted"]).mean())


def test_local_is_scored_on_all_rows_and_on_its_own(compared):
    saved, detector = (
        predictions(compared, "local_skewed"),
        Detector.load(compared.folder / "runs/local_skewed/0/model"),
    )
    x = detector.encoder.transform(read_table(flows().loc[saved["row"]]).frame)
    right = np.array([CLASSES[p.logits(x).argmax(1)] == saved["label"] for p in detector.predictors])
    found = compared.metrics.query("variant == 'local_skewed' and seed == 0 and metric == 'accuracy'")
    found = found.set_index("scope")["value"]
    assert found["all"] == pytest.approx(right.mean())
    largest = saved["client"].mode()[0]
    assert found[f"client:{largest}"] == pytest.approx(
        right[detector.clients.index(largest), saved["client"] == largest].mean()
    )


def test_variants_share_a_seeds_split_and_partition(compared):
    split = {
        name: pd.read_parquet(compared.folder / "runs" / name / "split.parquet")
        for name in ["rf/0", "rf/1", "fedprox_skewed/0", "fedavg_iid/0"]
    }
    assert split["rf/0"].equals(split["fedprox_skewed/0"])
    assert split["rf/0"]["part"].equals(split["fedavg_iid/0"]["part"])
    assert not split["rf/0"]["part"].equals(split["rf/1"]["part"])


def test_the_files_follow_the_contract(compared):
    assert list(compared.metrics) == ["variant", "seed", "scope", "metric", "value"]
    assert list(compared.rounds) == ["variant", "seed", "round", "part", "scope", "metric", "value"]
    assert list(predictions(compared, "rf")) == ["row", "client", "label", "predicted", *("p_" + CLASSES)]
    described = json.loads((compared.folder / "runs/rf/0/run.json").read_text())
    assert described["features"] == ["noise", "proto=tcp", "proto=udp", "rate", "size"]
    summary = json.loads((compared.folder / "summary.json").read_text())
    assert summary["majority"]["accuracy"] == pytest.approx(4 / 7, abs=1e-6)
    # 5-64-32-3 has 2,563 weights of four bytes, which four clients send three times.
    assert compared.table().at["fedavg_iid", "bytes_up"] == 2563 * 4 * 4 * 3


def test_the_result_is_the_last_round(compared):
    last = compared.rounds.query("variant == 'fedavg_iid' and round == 3 and part == 'test' and metric == 'log_loss'")
    assert last["value"].mean() == pytest.approx(compared.table().at["fedavg_iid", "log_loss"], rel=1e-5)


def test_jobs_change_no_byte(compared, workspace):
    other = run(overrides={"seeds": [0, 1], "variants.rf.model.trees": 20}, jobs=2)
    for name in ("results.csv", "rounds.csv", "summary.json"):
        assert (other.folder / name).read_bytes() == (compared.folder / name).read_bytes()


def test_only_changes_no_result(compared, workspace):
    alone = run(overrides={"seeds": [1]}, only=["fedprox_skewed"]).metrics
    assert alone.equals(compared.metrics.query("variant == 'fedprox_skewed' and seed == 1").reset_index(drop=True))


def test_the_cache_serves_what_is_unchanged(workspace):
    only = ["dnn", "fedavg_skewed"]
    first = run(only=only)
    before = (first.folder / "results.csv").read_bytes()
    assert (first.cached, run(only=only).cached, run(only=only, fresh=True).cached) == (0, 2, 0)
    assert (first.folder / "results.csv").read_bytes() == before
    assert run(overrides={"partition.alpha": 1}, only=only).cached == 1  # central training has no partition
    assert run(data=flows(seed=1), only=only).cached == 0


def test_a_damaged_cache_entry_is_recomputed(workspace):
    expected = run(only=["fedavg_iid"]).metrics
    (entry,) = Path(".fedbench/cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    again = run(only=["fedavg_iid"])
    assert again.cached == 0
    assert again.metrics.equals(expected)


def test_with_no_data_it_runs_on_synthetic_data(cli):
    done = cli("run", "rounds=1", "seeds=[0]", "--only", "majority,fedavg_iid", "--jobs", "1", "--no-track")
    assert done.status == 0
    assert "Synthetic data" in done.out
    assert "0 of 2 trainings came from the cache" in done.out
    assert Path("results/compare/synthetic/results.csv").exists()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (["--data", "absent.csv"], "no file or folder 'absent.csv'"),
        (["train.epoch=1"], "Did you mean 'train.epochs'"),
        (["partition.alpha=-1"], "partition.alpha is -1"),
        (["partition.clients=5000"], "only 490 training rows"),
        (["--only", "fr"], "unknown variant 'fr'"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_results_whole(cli, csv, mistake, message):
    cli("run", *SMALL, "--data", csv, "--only", "majority")
    before = files_in("out")
    done = cli("run", *SMALL, "--data", csv, *mistake)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert files_in("out") == before


def test_a_folder_that_is_not_ours_is_refused(cli, csv):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    assert cli("run", *SMALL, "--data", csv).status == 2
    assert files_in("out") == {Path("out/results.csv"): b"mine"}


def test_a_rerun_replaces_its_own_files_only(workspace):
    run(only=["majority"])
    Path("out/notes.txt").write_text("mine")
    run(only=["fedavg_iid"])
    assert [path.name for path in Path("out/runs").iterdir()] == ["fedavg_iid"]
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_diverging_run_fails_alone(cli, csv):
    wild = ["variants.wild.train.lr=1e30", "variants.wild.train.optimizer=sgd"]
    done = cli("run", *SMALL, *wild, "--data", csv, "--only", "wild,fedavg_iid")
    assert done.status == 1
    assert "wild, seed 0, failed: Training diverged in round 1" in done.err
    assert set(pd.read_csv("out/results.csv")["variant"]) == {"fedavg_iid"}


def test_rare_classes_and_tiny_clients_run_in_every_variant(workspace):
    overrides = {"partition.clients": 30, "variants.rf.model.trees": 5}
    results = run(overrides=overrides, data=flows({"normal": 40, "dos": 20, "once": 1}))
    assert not results.failures
    assert results.table("class:once")["recall"].isna().all()
