"""Client plug-ins, and what a strategy can ask of its server."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from fedbench import Study, load_model
from fedbench.core.errors import InputError
from fedbench.evaluation.tally import softmax
from fedbench.federation.server import Server
from fedbench.partition import PARTITIONERS
from fedbench.simulation import dealing
from fedbench.simulation.train import train
from tests.tables import doc_files, flows, predictions, prepared, run

OWN = """
import numpy as np
import torch
from fedbench import Client, Strategy

class Plain(Client):
    def loss(self, model, x, y):
        return torch.nn.functional.cross_entropy(model(x), y, reduction="none")

class Head:
    def __init__(self, layer: str = "output"):
        self.private = [layer]

class Counting(Client):
    turns = 0
    def receive(self, model, x, y, arrays):
        self.turns += 1
        self.heard = arrays["number"]
    def send(self, model, x, y):
        return {"delta": torch.tensor([self.turns, len(y)]), "echo": self.heard}

class Listening(Strategy):
    def arrays_for(self, client):
        return {"number": np.full(3, client, np.int16)}
    def aggregate(self, weights, updates):
        for u in updates:
            assert u.arrays["delta"].tolist() == [u.round, u.rows] and u.arrays["echo"].tolist() == [u.client] * 3
        return weights

class Mean(Client):
    def loss(self, model, x, y):
        return model(x).mean()

class Wordy(Client):
    def send(self, model, x, y):
        return {"note": "hello"}

class Prying(Strategy):
    def begin_with(self, server):
        self.server = server
    def aggregate(self, weights, updates):
        return self.server.score(weights)

class Typo(Head):
    def recieve(self, model, x, y, arrays):
        pass

class Detached(Plain):
    def loss(self, model, x, y):
        return super().loss(model, x, y).detach()

class Rebuilding(Client):
    def receive(self, model, x, y, arrays):
        model.relu1 = torch.nn.Sigmoid()

class Drawing(Client):
    def __init__(self):
        self.draw = torch.rand(1)
    def send(self, model, x, y):
        return {"draw": self.draw}

class Late(Strategy):
    def begin(self, rows, lr):
        self.waits_for = len(rows) // 2
    def aggregate(self, weights, updates):
        return weights + updates[0].delta

class Warming(torch.nn.Linear):
    def __init__(self, features, classes):
        super().__init__(features, classes)
        self.register_buffer("calls", torch.tensor(1))
    def forward(self, x):
        self.calls += self.training
        return super().forward(x) * self.calls.item()

class Norm(torch.nn.Sequential):
    def __init__(self, features, classes):
        super().__init__(torch.nn.Linear(features, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, classes))

class Watching(Prying):
    seen = []
    def aggregate(self, weights, updates):
        self.server.set_aside(updates[0])
        self.seen[:] = updates
        return -weights
"""


@pytest.fixture(autouse=True)
def own(workspace):
    Path("own.py").write_text(OWN)


def settings(keys):
    return Study.load({"rounds": 3, "partition": {"clients": 4}, **keys}).variants["default"]


def trained(keys, data=None):
    data, plan = data or prepared(), settings(keys)
    return train(data, PARTITIONERS.build(plan.partition).partition(data, 0), plan, 0)


def test_cross_entropy_as_an_own_loss_is_the_built_in_training():
    built_in = trained({"train": {"backend": "torch", "mu": 0.1}}).models.shared.weights
    own = trained({"train": {"mu": 0.1}, "client": {"kind": "own.py:Plain"}}).models.shared.weights
    np.testing.assert_allclose(own, built_in, atol=1e-5)


def test_each_client_keeps_its_state_and_named_arrays_are_counted():
    plain = trained({}).totals["all"]
    own = trained({"client": {"kind": "own.py:Counting"}, "strategy": {"kind": "own.py:Listening"}}).totals["all"]
    assert own["bytes_down"] - plain["bytes_down"] == 3 * 4 * 6
    assert own["bytes_up"] - plain["bytes_up"] == 3 * 4 * (16 + 6)


def test_a_private_layer_differs_by_site_and_is_never_sent():
    training, head = trained({"client": {"kind": "own.py:Head"}}), 33 * 3
    weights = np.array([model.weights for model in training.models.by_site.values()])
    assert training.models.shared is None
    assert len(np.unique(weights[:, :-head], axis=0)) == 1
    assert len(np.unique(weights[:, -head:], axis=0)) == 4
    assert (
        training.totals["all"]["bytes_up"] == training.totals["all"]["bytes_down"] == 3 * 4 * weights[0, :-head].nbytes
    )


def test_one_client_with_a_private_layer_trains_as_without():
    one = {"partition": {"clients": 1}}
    private = trained(one | {"client": {"kind": "own.py:Head", "layer": "hidden2"}}).models.by_site["C1"]
    np.testing.assert_allclose(private.weights, trained(one).models.shared.weights, atol=1e-5)


def test_the_server_knows_the_layers_and_scores_on_granted_validation_rows():
    data, plan = prepared(), settings({})
    job, rows = dealing.job_for(data, plan, 0), dealing.trusted(data, 14, 0)
    server = Server(job, rows)
    assert list(server.layers.items())[-3:] == [
        ("hidden2.bias", (32,)),
        ("output.kernel", (32, 3)),
        ("output.bias", (3,)),
    ]
    assert np.bincount(rows.y).tolist() == [8, 4, 2]
    assert {row.tobytes() for row in rows.x} < {row.tobytes() for row in data.x[data.validation]}
    weights = job.initial.copy()
    server.split(weights)["output.bias"][:] = [1, 2, 3]
    assert weights[-3:].tolist() == [1, 2, 3]
    expected = log_loss(rows.y, softmax(job.model.predictor(*job.shape, weights).logits(rows.x)))
    assert server.score(weights)["log_loss"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.report
def test_the_documented_method_learns_and_sets_a_spoilt_update_aside():
    source = doc_files("own-method.md")["fedmine.py"]
    assert len(source.splitlines()) <= 65
    assert re.findall(r"^\s*(?:from|import) (\S+)", source, re.MULTILINE) == ["fedbench"]
    spoilt = """
class Spoilt(Checked):
    def aggregate(self, weights, updates):
        updates[0].weights[:] = -20 * updates[0].weights
        updates[0].delta[:] = updates[0].weights - weights
        return super().aggregate(weights, updates)
"""
    Path("fedmine.py").write_text(source + spoilt)
    variants = {
        "mine": {"strategy": {"kind": "fedmine.py:Checked"}},
        "checked": {"strategy": {"kind": "fedmine.py:Spoilt"}},
        "unchecked": {"strategy": {"kind": "fedmine.py:Spoilt", "tolerance": 1e9}},
    }
    study = {
        "client": {"kind": "fedmine.py:Mine"},
        "trusted_rows": 60,
        "partition": {"kind": "iid"},
        "variants": variants,
    }
    results = run(study, {"rounds": 6, "train.lr": 0.005})
    table = results.table()
    assert min(table.loc[["mine", "checked"], "accuracy"]) > 0.75
    assert table.at["unchecked", "log_loss"] > 2 * table.at["checked", "log_loss"]
    assert results.manifest["variants"]["mine"]["facts"]["model_per_site"]
    saved = predictions(results, "mine").query("client == 'C2'")
    scored = load_model("out/runs/mine/0").predict(flows().loc[saved["row"]], client="C2")
    np.testing.assert_allclose(scored.filter(like="p_"), saved.filter(like="p_"), atol=1e-9)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"client": {"kind": "own.py:Head", "layer": "outptu"}}, "Did you mean 'output'"),
        ({"client": {"kind": "own.py:Head"}, "model": {"kind": "logistic"}}, "nothing is shared"),
        ({"client": {"kind": "own.py:Prying"}}, "needs `private`, `receive`, `loss` or `send`"),
        ({"client": {"kind": "own.py:Plain"}, "model": {"kind": "logistic"}}, r"model.hidden=\[\]"),
        ({"client": {"kind": "own.py:Plain"}, "train": {"logit_adjustment": 1}}, "its own loss"),
        ({"client": {"kind": "own.py:Wordy"}, "privacy": {"clip": 1}}, "reads the rows without noise"),
        ({"client": {"kind": "own.py:Typo"}}, "has `recieve` but no `receive`"),
        ({"trusted_rows": 71}, "only 70 validation rows"),
    ],
)
def test_mistakes_are_refused_before_training(keys, message):
    with pytest.raises(InputError, match=message):
        run(keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"client": {"kind": "own.py:Mean"}}, "Mean.loss must return a tensor with one loss for each"),
        ({"client": {"kind": "own.py:Wordy"}}, "its 'note' is str"),
        ({"client": {"kind": "own.py:Detached"}}, "has no gradient"),
        ({"client": {"kind": "own.py:Rebuilding"}}, "changed the model's layers"),
        ({"strategy": {"kind": "own.py:Late"}, "privacy": {"clip": 1}, "train": {"class_weight": "none"}}, "unbounded"),
        ({"strategy": {"kind": "own.py:Prying"}}, "Set trusted_rows"),
    ],
)
def test_a_wrong_answer_fails_the_run_and_names_the_fix(keys, message):
    assert message in run(keys).failures[0]["reason"]


NORMS = {
    "one row at a site": {"partition": {"clients": 30, "alpha": 0.01}, "rounds": 2},
    "one row in the last batch": {"partition": {"kind": "iid", "clients": 2}, "train": {"batch_size": 122}},
    "momentum": {"strategy": {"kind": "fedavgm"}, "rounds": 12},
    "adam": {"strategy": {"kind": "fedadam", "lr": 0.3}, "rounds": 8},
    "top-k": {"compression": {"kind": "topk", "error_feedback": True}, "rounds": 8},
    "asynchronous": {"strategy": {"kind": "fedbuff"}, "compression": {"kind": "int8"}},
    "alone": {"strategy": {"kind": "central"}, "train": {"batch_size": 489}},
}


@pytest.mark.parametrize("case", NORMS)
def test_batch_norm_trains_with_a_positive_variance(case):
    weights = trained({"model": {"kind": "own.py:Norm"}, **NORMS[case]}).models.shared.weights
    assert np.isfinite(weights).all()
    assert (weights[-8:] > 0).all()
    assert (weights[-8:] != 1).all()


def test_buffers_get_the_mean_of_those_not_set_aside_whatever_the_strategy_returns():
    keys = {"model": {"kind": "own.py:Norm"}, "strategy": {"kind": "own.py:Watching"}}
    weights, updates = trained(keys).models.shared.weights, settings(keys).method().built.seen
    expected = np.average([u.weights[-16:] for u in updates[1:]], axis=0, weights=[u.rows for u in updates[1:]])
    np.testing.assert_allclose(weights[-16:], expected, rtol=1e-6)


def test_a_clients_constructor_draws_from_the_runs_seed_and_its_own_number():
    keys = {"client": {"kind": "own.py:Drawing"}, "strategy": {"kind": "own.py:Watching"}, "rounds": 1}

    def draws():
        trained(keys)
        return [update.arrays["draw"].item() for update in settings(keys).method().built.seen]

    first = draws()
    assert first == draws()
    assert len(set(first)) == 4


def test_a_modules_counter_does_not_pass_from_site_to_site():
    model = {"model": {"kind": "own.py:Warming"}}
    apart = trained(model | {"client": {"kind": "own.py:Drawing"}})  # each of these sites has a module to itself
    np.testing.assert_array_equal(trained(model).models.shared.weights, apart.models.shared.weights)


def test_a_strategy_that_turns_asynchronous_in_begin_is_stored_so():
    assert run({"strategy": {"kind": "own.py:Late"}}).manifest["variants"]["default"]["facts"]["asynchronous"]


@pytest.mark.report
def test_the_report_names_the_client_and_says_which_rows_its_rounds_score():
    run({"client": {"kind": "own.py:Head"}, "trusted_rows": 9, "target_accuracy": 0.01})
    target = pd.read_csv("out/tables/target.csv", index_col="Variant")["Seeds at target"]
    assert target.dropna().to_dict() == {"default, own rows": "1 of 1"}
    (described,) = pd.read_csv("out/tables/settings.csv").to_dict("records")
    assert (described["Client"], described["Strategy"]) == ("own.py:Head, layer output", "fedavg, 9 trusted rows")
    assert "model scores only its own rows" in Path("out/report.html").read_text()
