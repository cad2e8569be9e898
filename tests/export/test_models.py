"""Every predictor and decision scores in onnxruntime as in fedbench."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench.core.classes import Classes
from fedbench.data.encoding import Feature
from fedbench.evaluation.calibration import fit_calibrator
from fedbench.evaluation.decision import Decider
from fedbench.models.kinds import linear
from fedbench.models.trees import Forest, Tree, Trees
from tests.export.runtime import assert_as_predict, exported, run_onnx, saved
from tests.tables import flows, run

pytestmark = pytest.mark.usefixtures("workspace")
FORMATS = Path(__file__).parents[1] / "formats"
X = Feature(name="x", column="x", kind="number")
FOUR = Classes(("idle", "busy", "dos", "scan"), normal=2)


@pytest.mark.parametrize(
    "folder", sorted(FORMATS.glob("*/run/runs/*/0")), ids=lambda path: f"{path.parents[3].name}-{path.parent.name}"
)
def test_stored_models_give_their_stored_predictions(folder):
    rows = pd.read_csv(folder.parents[3] / "rows.csv")
    stored = pd.read_parquet(folder / "predictions.parquet").query("client == 'C2'")
    found = exported(folder, rows.loc[stored["row"]], "c2")
    assert found["probabilities"][:, 1] == pytest.approx(stored["p_attack"].to_numpy(), abs=1e-6)
    assert found["predicted"].tolist() == stored["predicted"].tolist()


def test_trained_models_score_gaps_and_unseen_values_as_predict_does():
    central, histogram = {"kind": "central"}, {"kind": "histogram"}
    boosted = {"model": {"kind": "boosted_trees", "trees": 3, "depth": 3}, "strategy": histogram}
    variants = {
        "lightgbm": {"model": {"kind": "lightgbm", "trees": 3}, "strategy": central, "data": {"scaling": "min_max"}},
        "forest": {
            "model": {"kind": "random_forest", "trees": 4},
            "strategy": central,
            "data": {"encoding": "ordinal"},
        },
        "hashed": boosted | {"data": {"protocol": "federated"}},
        "pca": boosted | {"data": {"pca": 0.9}},
        "random": {"model": {"kind": "random_trees", "trees": 3}, "strategy": histogram},
    }
    results, rows = run({"variants": variants}), flows(seed=1)
    rows.loc[::7, "size"], rows.loc[::11, "rate"] = np.nan, np.inf
    rows.loc[::5, "proto"], rows.loc[1::9, "proto"], rows.loc[2::9, "proto"] = "icmp", "-", " UDP"
    for variant in variants:
        assert_as_predict(results.folder / "runs" / variant / "0", pd.concat([flows(), rows], ignore_index=True))


@pytest.mark.parametrize("method", ["platt", "isotonic", "temperature"])
@pytest.mark.parametrize("scope", ["client:A", "client:B", "class:scan"])
def test_calibrators_and_thresholds_apply_by_scope_with_a_class_ruled_out(method, scope):
    rng = np.random.default_rng(0)
    predictor = linear(np.array([[-1, 0, 2, 1.0]]), np.array([0, -np.inf, -2, 0]))
    logits = predictor.logits(rng.normal(0, 2, (300, 1)).astype(np.float32))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    calibrators = {"all": fit_calibrator(method, logits, y), "client:A": fit_calibrator(method, logits[:40], y[:40])}
    decider = Decider(calibrators=calibrators, thresholds={"all": 0.31, scope: 0.83})
    found = assert_as_predict(saved([X], predictor, FOUR, decider), {"x": np.linspace(-30, 30, 601)}, "A")
    assert 0 < found["alarm"].mean() < 1


def test_a_class_that_is_ruled_out_has_probability_zero():
    folder = saved([X], linear(np.zeros((1, 4)), np.array([-np.inf, 0, -np.inf, -np.inf])), FOUR)
    found = exported(folder, {"x": [1.0]})
    assert found["probabilities"][0] == pytest.approx([0, 1, 0, 0], abs=1e-300)
    assert (found["predicted"][0], found["alarm"][0]) == ("busy", 0)


def stump(threshold, left, right):
    value = np.array([np.zeros(len(left)), left, right])
    return Tree(*map(np.array, ([0, -1, -1], [threshold, 0, 0], [1, -1, -1], [2, -1, -1], value, [2, 1, 1])))


@pytest.mark.parametrize("values", [1e12 + np.arange(200.0), 1e-20 * np.arange(200.0), np.arange(-100.0, 100)])
def test_a_row_at_a_threshold_goes_left_however_narrow_or_tiny_its_column(values):
    logs = np.sign(values) * np.log1p(np.abs(values))
    feature = Feature(name="x", column="x", kind="log", fill=logs[50], shift=logs[7], scale=logs.std())
    thresholds = feature.values(pd.Series(values)).astype(np.float32)
    folder = saved([feature], Trees.join([stump(t, [0, 0], [0, 1 / 64]) for t in thresholds]))
    p = exported(folder, {"x": [*values, np.nan, -np.inf]})["probabilities"]
    assert 64 * np.log(p[:, 1] / p[:, 0]) == pytest.approx([*range(200), 50, 50], abs=1e-9)


def test_a_network_tells_tiny_numbers_apart():
    feature = Feature(name="x", column="x", kind="log", scale=1e-20)
    p = exported(saved([feature], linear(np.array([[0, 1.0]]), np.zeros(2))), {"x": [-2e-20, 3e-20]})["probabilities"]
    assert np.log(p[:, 1] / p[:, 0]) == pytest.approx([-2, 3])


def test_equal_votes_go_to_the_first_class_and_a_tree_may_be_one_leaf():
    leaf = Tree(*map(np.array, ([-1], [0], [-1], [-1], [[0, 0, 0, 1.0]], [1])))
    forest = Forest.join([leaf, stump(0, [0, 0, 1, 0], [0, 1, 0, 0])])
    assert exported(saved([X], forest, FOUR), {"x": [0, 1, 0]})["predicted"].tolist() == ["dos", "busy", "dos"]


def test_trees_that_add_nothing_and_classes_with_none_normal():
    folder = saved([X], Trees.join([stump(0, [0, 0], [0, 0])]), Classes(("a", "b"), normal=0))
    found = exported(folder, {"x": [1.0]})
    assert (list(found), found["probabilities"].tolist()) == (["probabilities", "predicted"], [[0.5, 0.5]])


def test_columns_may_be_named_as_outputs_and_a_batch_may_be_empty():
    features = [Feature(name=name, column=name, kind="number") for name in ("score", "constant_0")]
    features.append(Feature(name="t", column="t", kind="one_of", categories=("a",)))
    folder = saved(features, linear(np.ones((3, 2)), np.zeros(2)))
    assert exported(folder, {"score": [7], "constant_0": [1], "t": [""]})["score_"].tolist() == [0.5]
    assert run_onnx("model.onnx", {"score": [], "constant_0": [], "t": []})["probabilities"].shape == (0, 2)
