"""A round's scores, summed over the sites, against scikit-learn's on the pooled rows."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from fedbench import Study
from fedbench.partition import Partition
from fedbench.simulation.train import train
from tests.tables import flows, prepared


def last_round(data, keys, sites=40):
    """The last site has held-out rows but none to train on, and some have no held-out rows."""
    rng = np.random.default_rng(0)
    client = rng.integers(0, sites - 1, len(data.y))
    client[data.validation.start :] = rng.integers(5, sites, len(data.y) - data.validation.start)
    plan = Study.load({"rounds": 2, **keys}).variants["default"]
    training = train(data, Partition(client, tuple(map(str, range(sites)))), plan, 0)
    return training.models.shared, {record[1:4]: record[4] for record in training.history}


def with_domains(data):
    data.meta["domain"] = data.meta["y"].index % 2
    data.meta["domain"] = data.meta["domain"].astype("category")
    return data


def scopes(data):
    for part, rows in {"validation": data.validation, "test": data.test}.items():
        for scope, own in {"all": slice(None), **data.domains(rows)}.items():
            yield part, scope, data.x[rows][own], data.y[rows][own]


@pytest.mark.parametrize("model", ["mlp", "logistic"])
def test_summed_tallies_give_the_pooled_metrics(model):
    data = with_domains(prepared())
    predictor, scores = last_round(data, {"model": {"kind": model}})
    for part, scope, x, y in scopes(data):
        p = softmax(predictor.logits(x), axis=1)
        assert scores[part, scope, "log_loss"] == pytest.approx(log_loss(y, p), rel=1e-6)
        assert scores[part, scope, "macro_f1"] == pytest.approx(f1_score(y, p.argmax(1), average="macro"))


def test_summed_counts_give_the_pooled_auc_with_ties():
    section = {"task": "binary", "train_on": "normal", "duplicates": "keep"}
    data = with_domains(prepared(flows()[["rate", "proto", "attack"]].round(), **section))
    keys = {"model": {"kind": "autoencoder"}, "data": section, "decision": {"threshold": 0.5}}
    predictor, scores = last_round(data, keys)
    for part, scope, x, y in scopes(data):
        errors = predictor.logits(x)[:, 1].round(9)
        assert len(np.unique(errors)) < len(y) / 2
        assert scores[part, scope, "auc"] == pytest.approx(roc_auc_score(y, errors))
