"""`predict --explain`: contributions add up, belong to the right columns, and depend on no other row."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import load_model
from fedbench.core.classes import Classes
from fedbench.core.errors import InputError
from fedbench.data.encoding import Encoder
from fedbench.evaluation.contributions import deep_shap, sampled_shap, tree_shap
from fedbench.models.dense import Dense
from fedbench.models.kinds import linear
from fedbench.models.trees import Forest, Tree, Trees
from fedbench.results.reasons import Reasons
from tests.tables import flows, run

STORED = Path(__file__).parents[1] / "formats" / "2"
TRAINED = {
    "hashed": {"model": {"kind": "random_trees", "trees": 5}, "strategy.kind": "histogram", "privacy.epsilon": 50},
    "pca": {"data.pca": 0.99, "model.kind": "logistic", "strategy.kind": "central"},
}


def explained(model, rows, client=None):
    return pd.concat(model._scoring(rows, client, {}, explain=99).tables(), ignore_index=True)


@pytest.mark.parametrize("kind", ["trees", "rf", "network", "alone", "autoencoder", "dnn", *TRAINED])
def test_contributions_add_up_to_the_rows_logit_less_the_base(workspace, kind):
    if kind in TRAINED:
        run({}, TRAINED[kind])
    stored = STORED.with_name("1") if kind == "alone" else STORED  # which has a model for each client
    model = load_model("out/runs/default/0" if kind in TRAINED else stored / "run" / "runs" / kind / "0")
    detector, rows = model._detector, flows(seed=1)[:60] if kind in TRAINED else pd.read_csv(STORED / "rows.csv")[:60]
    rows.loc[::7, "size"], rows.loc[::9, "proto"] = np.nan, "sctp"
    client = detector.clients[-1] if detector.by_client else None
    table = explained(model, rows, client)
    called = table["predicted"].map(detector.classes.names.index).to_numpy()
    alarms, predictor = table[called > 0], detector.predictor_of(client)
    logits = predictor.logits(detector.encoder.transform(rows.astype({"proto": "category"})))
    logits = np.exp(logits) if isinstance(predictor, Forest) else logits
    expected = (logits[np.arange(len(rows)), called] - logits[:, 0])[called > 0]
    shap = alarms.filter(like="shap_").to_numpy()
    assert len(alarms)
    np.testing.assert_allclose(alarms["margin"], expected, atol=1e-5)
    np.testing.assert_allclose(shap.sum(1), alarms["margin"] - alarms["base"], atol=1e-5 if kind == "pca" else 1e-9)
    assert (np.diff(shap) <= 0).all()
    assert table[called == 0].filter(regex="margin|base|_1").isna().all(axis=None)
    for place, row in alarms.iterrows():
        cell = rows.at[place, row["reason_1"]]
        assert pd.isna(row["value_1"]) if pd.isna(cell) else type(cell)(row["value_1"]) == cell
    alone = explained(model, rows.loc[alarms.index[-1:]], client)
    pd.testing.assert_series_equal(alone.iloc[0, 1:], alarms.iloc[-1, 1:], check_exact=True, check_names=False)


def test_a_linear_models_contributions_are_weight_times_feature_by_either_method():
    rng = np.random.default_rng(0)
    model, x = linear(rng.normal(size=(3, 2)), np.ones(2)), rng.normal(size=(4, 3)).astype(np.float32)
    expected = np.diff(model.layers()[0][0]).T * x
    np.testing.assert_allclose(deep_shap(model, 1, 0, x)[0] * x, expected)
    sampled = sampled_shap(model, 1, 0, np.array([0, 1, 1]))(x).values
    np.testing.assert_allclose(sampled[:, :2], np.column_stack([expected[:, 0], expected[:, 1:].sum(1)]))


def test_sampled_contributions_add_up_for_any_model():
    rng = np.random.default_rng(0)
    model = Dense(np.array([3, 5, 2]), rng.normal(size=32).astype(np.float32))
    found = sampled_shap(model, 1, 0, np.arange(3))(rng.normal(size=(9, 3)).astype(np.float32))
    np.testing.assert_allclose(found.values.sum(1), found.margin - found.base, atol=1e-12)


def test_a_trees_contributions_are_its_shapley_values_though_its_weights_are_rounded():
    value = np.outer([0, 0, 0, 1, 2, 4, 9], [0, 1])
    tree = Tree([0, 1, 1, *[-1] * 4], [0] * 7, [1, 3, 5, *[-1] * 4], [2, 4, 6, *[-1] * 4], value, [5, 2, 3, 1, 1, 2, 0])
    worth = {(): 11 / 4, (0,): 4, (1,): 5.5, (0, 1): 9}  # the mean leaf, given these features of the row
    gains = [
        [worth[tuple(sorted(order[: order.index(k) + 1]))] - worth[order[: order.index(k)]] for k in (0, 1)]
        for order in permutations((0, 1))
    ]
    found = tree_shap(Trees.join([tree]), 1, 0)(np.ones((1, 2), np.float32))
    np.testing.assert_allclose([*found.values[0], found.base], [*np.mean(gains, 0), worth[()]])


def test_what_cannot_be_explained_is_refused_by_name():
    detector = load_model(STORED / "run" / "runs" / "trees" / "0")._detector
    for change, name in [
        ({"classes": Classes(detector.classes.names, 0)}, "no normal class"),
        ({"sites": ["plant"]}, "traces"),
        ({"encoder": Encoder(features=detector.encoder.features, components=((1,),))}, r"data\.pca"),
    ]:
        with pytest.raises(InputError, match=name):
            Reasons(replace(detector, **change), None, 1)
