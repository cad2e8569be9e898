import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import RandomForestClassifier

import fedbench
from fedbench.evaluation.attribution import shap_values, shift
from fedbench.models.dense import Dense
from fedbench.models.kinds import LightGbm, Logistic, RandomForest
from tests.tables import flows, predictions, prepared, run, shard


@pytest.fixture(scope="module")
def rows():
    data = prepared()
    return data.x[:30], data.x[30:36], shard(data.x, np.minimum(data.y, 1), 2)


def test_linear_values_are_the_closed_form(rows):
    background, x, training = rows
    model = Logistic().fit(training, 0)
    ((kernel, bias),) = model.layers()
    found = shap_values(model, x, np.ones(6, int), background, 0)
    np.testing.assert_allclose(found, kernel[:, 1] * (x - background.mean(0)), atol=1e-6)
    explainer = shap.LinearExplainer((kernel[:, 1], bias[1]), shap.maskers.Independent(background, max_samples=30))
    np.testing.assert_allclose(found, explainer.shap_values(x), atol=1e-6)


def test_a_network_that_is_linear_gets_the_closed_form(rows):
    background, x, _ = rows
    beta = np.arange(5.0)
    # One hidden unit, lifted by 100 so that its ReLU is always open.
    network = Dense(np.array([5, 1, 2]), np.float32([*beta, 100, 0, 1, 0, -100]))
    found = shap_values(network, x, np.ones(6, int), background, 0)
    np.testing.assert_allclose(found, beta * (x - background.mean(0)), atol=1e-4)


def test_forest_values_equal_shaps_own_reading_of_the_forest(rows):
    _, x, training = rows
    forest = RandomForestClassifier(5, class_weight="balanced", random_state=0).fit(training.x, training.y)
    found = shap_values(RandomForest(5).fit(training, 0), x, np.ones(6, int), None, 0)
    np.testing.assert_allclose(found, shap.TreeExplainer(forest).shap_values(x)[:, :, 1], atol=1e-5)


def test_boosted_values_add_up_to_the_logit(rows):
    _, x, training = rows
    model = LightGbm(10).fit(training, 0)
    found = shap_values(model, x, np.ones(6, int), None, 0).sum(1)
    np.testing.assert_allclose(found, model.logits(x)[:, 1] - model.logits(training.x)[:, 1].mean(), atol=1e-5)


def test_shift_in_size_and_rank():
    table = shift(pd.Series({"a": 1.0, "b": 3, "c": 2}), pd.Series({"a": 5.0, "b": 1, "c": 2}))
    assert table[["shift", "rank_shift"]].to_dict("index") == {
        "b": {"shift": -2, "rank_shift": -2},
        "c": {"shift": 0, "rank_shift": 0},
        "a": {"shift": 4, "rank_shift": 2},
    }


def test_a_refitted_network_is_calibrated_explained_and_saved_like_any(workspace):
    explained = {"variants": ["fedavg_skewed", "refit_skewed"], "rows": 2}
    keys = {"decision.calibrate": "temperature", "attribution": explained}
    results = run(overrides=keys, only=explained["variants"])
    folder, saved = results.folder / "runs" / "refit_skewed" / "0", predictions(results, "refit_skewed")
    scored = fedbench.load_model(folder).predict(flows()).loc[saved["row"]]
    np.testing.assert_allclose(scored["p_dos"], saved["p_dos"], atol=1e-6)
    shap = pd.read_parquet(folder / "attribution.parquet").set_index("feature")["mean_abs_shap"]
    assert shap["size"] > shap["noise"]
