import lightgbm
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

from fedbench.models.kinds import LightGbm, Majority, Mlp, RandomForest
from fedbench.results.predictors import load_predictor, save_predictor
from tests.tables import prepared, shard


@pytest.fixture(scope="module")
def rows():
    data = prepared()
    return data.x[data.train], data.y[data.train], data.x[data.test]


def test_the_forest_equals_scikit_learn_when_a_class_is_absent(rows):
    x, y, test = rows
    found = softmax(RandomForest(20).fit(shard(x, y + (y > 0), 4), 7).logits(test), axis=1)
    forest = RandomForestClassifier(20, class_weight="balanced", random_state=7).fit(x, y)
    np.testing.assert_allclose(found, np.insert(forest.predict_proba(test), 1, 0, axis=1), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_equal_lightgbm(rows, classes):
    x, y, test = rows
    y = np.minimum(y, classes - 1)
    found = softmax(LightGbm(20).fit(shard(x, y, classes), 7).logits(test), axis=1)
    expected = lightgbm.LGBMClassifier(n_estimators=20, reg_lambda=1, n_jobs=1, verbose=-1).fit(x, y)
    np.testing.assert_allclose(found, expected.predict_proba(test), atol=1e-6)


def test_majority_gives_the_class_shares(rows):
    x, y, test = rows
    np.testing.assert_allclose(
        np.exp(Majority().fit(shard(x, y, 4), 0).logits(test)[0]), [4 / 7, 2 / 7, 1 / 7, 0], 1e-6
    )


@pytest.mark.parametrize("model", [RandomForest(5), LightGbm(5), Majority()])
def test_a_saved_predictor_scores_the_same(rows, model, tmp_path):
    x, y, test = rows
    predictor = model.fit(shard(x, y, 3), 0)
    save_predictor(predictor, tmp_path / "0.npz")
    np.testing.assert_array_equal(load_predictor(tmp_path / "0.npz").logits(test), predictor.logits(test))


def test_dropout_and_l2_follow_the_number_of_layers():
    assert Mlp(hidden=(8, 8, 8)).network(4, 2).dropout == (0.25, 0.2, 0)
    assert Mlp(hidden=(8,)).network(4, 2).l2 == (0.001,)


def test_class_weights_and_leaf_sizes_reach_the_libraries():
    data = prepared()
    x, y = np.asarray(data.x), data.y
    forest = RandomForestClassifier(5, min_samples_leaf=7, random_state=1).fit(x, y)
    ours = RandomForest(5, "none", 7).fit(shard(x, y, 3), 1)
    np.testing.assert_allclose(softmax(ours.logits(x), 1), forest.predict_proba(x), atol=1e-6)
    booster = lightgbm.LGBMClassifier(n_estimators=5, reg_lambda=1, class_weight="balanced", n_jobs=1, verbose=-1).fit(
        x, y
    )
    ours = LightGbm(5, class_weight="balanced").fit(shard(x, y, 3), 1)
    np.testing.assert_allclose(softmax(ours.logits(x), 1), booster.predict_proba(x), atol=1e-5)
