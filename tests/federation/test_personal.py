"""Each method against its formula, written in PyTorch, with whole batches so that no draw matters."""

import numpy as np
import pytest
import torch

from fedbench import Study
from fedbench.partition import PARTITIONERS, Partition
from fedbench.simulation import dealing
from fedbench.simulation.train import train
from tests.tables import predictions, prepared, run

ROUNDS, EPOCHS, LR, HIDDEN = 3, 2, 0.3, 5
STUDY = {
    "rounds": ROUNDS,
    "partition": {"clients": 3, "alpha": 1},
    "model": {"hidden": [HIDDEN], "dropout": [0], "l2": [0]},
    "train": {"epochs": EPOCHS, "batch_size": 10**6, "optimizer": "sgd", "lr": LR, "class_weight": "none"},
}
OUTPUT = slice(-(HIDDEN + 1) * 3, None)


class Federation:
    def __init__(self, overrides):
        data, settings = prepared(), Study.load(STUDY, overrides).variants["default"]
        partition = PARTITIONERS.build(settings.partition).partition(data, 0)
        self.training = train(data, partition, settings, 0)
        self.rows = [rows for rows, _ in dealing.deal(data, partition, 0)]
        self.initial = torch.tensor(dealing.job_for(data, settings, 0).initial, dtype=torch.float64)

    def descend(self, weights, k, epochs=EPOCHS, mu=0.0, anchor=0.0):
        x, y = torch.tensor(self.rows[k].x, dtype=torch.float64), torch.tensor(self.rows[k].y)
        for _ in range(epochs):
            weights = weights.detach().requires_grad_()
            first, last = weights[: OUTPUT.start].view(-1, HIDDEN), weights[OUTPUT].view(-1, 3)
            logits = (x @ first[:-1] + first[-1]).relu() @ last[:-1] + last[-1]
            (torch.nn.functional.cross_entropy(logits, y) + mu / 2 * (weights - anchor).square().sum()).backward()
            weights = weights - LR * weights.grad
        return weights.detach()

    def average(self, weights):
        sizes = [len(rows.y) for rows in self.rows]
        return sum(n * each for n, each in zip(sizes, weights, strict=True)) / sum(sizes)

    def assert_own(self, expected):
        own = [model.weights for model in self.training.models.by_site.values()]
        np.testing.assert_allclose(own, torch.stack(expected), atol=2e-6)
        assert np.abs(own[0] - own[1]).max() > 0.01


def test_fine_tuning_goes_on_from_the_shared_model_without_fedproxs_term():
    federation = Federation({"personal": {"kind": "finetune", "epochs": 4}, "train.mu": 0.5})
    shared = federation.initial
    for _ in range(ROUNDS):
        shared = federation.average([federation.descend(shared, k, mu=0.5, anchor=shared) for k in range(3)])
    federation.assert_own([federation.descend(shared, k, epochs=4) for k in range(3)])


def test_fedper_averages_all_but_the_output_layer():
    federation = Federation({"personal.kind": "fedper"})
    own = [federation.initial] * 3
    for _ in range(ROUNDS):
        own = [federation.descend(weights, k) for k, weights in enumerate(own)]
        own = [torch.cat([federation.average(own)[: OUTPUT.start], weights[OUTPUT]]) for weights in own]
    federation.assert_own(own)
    assert federation.training.totals["all"]["bytes_up"] == ROUNDS * 3 * 4 * len(own[0][: OUTPUT.start])


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_ditto_pulls_each_own_model_toward_the_shared_one(backend):
    federation = Federation({"personal": {"kind": "ditto", "mu": 0.7}, "train.backend": backend})
    shared, own = federation.initial, [federation.initial] * 3
    for _ in range(ROUNDS):
        own = [federation.descend(weights, k, mu=0.7, anchor=shared) for k, weights in enumerate(own)]
        shared = federation.average([federation.descend(shared, k) for k in range(3)])
    federation.assert_own(own)
    np.testing.assert_allclose(federation.training.models.shared.weights, shared, atol=2e-6)


@pytest.mark.parametrize("kind", ["finetune", "ditto"])
def test_the_shared_training_and_its_traffic_are_unchanged(kind):
    keys = {"strategy.kind": "scaffold", "compression.kind": "int8", "participation.fraction": 0.7}
    plain, personal = Federation(keys).training, Federation(keys | {"personal.kind": kind}).training
    np.testing.assert_array_equal(personal.models.shared.weights, plain.models.shared.weights)
    assert personal.totals == plain.totals
    assert [record[4] for record in personal.history if record[3] == "bytes_up"][-1] == plain.totals["all"]["bytes_up"]


@pytest.mark.parametrize("kind", ["finetune", "ditto"])
def test_a_site_without_training_rows_uses_the_shared_model(kind):
    data, settings = prepared(), Study.load(STUDY, {"personal.kind": kind}).variants["default"]
    client = np.arange(len(data.y)) % 2
    client[-5:] = 2
    models = train(data, Partition(client, ("a", "b", "c")), settings, 0).models
    assert [model is models.shared for model in models.deployed(("a", "b", "c"))] == [False, False, True]


def test_personal_models_are_scored_on_their_own_rows_and_on_all(workspace):
    variants = {kind: {"personal": {"kind": kind}} for kind in ("finetune", "fedper", "ditto")}
    results = run({"train": {"lr": 0.02}, "variants": variants})
    for name in variants:
        saved = predictions(results, name)
        own = (saved["predicted"] == saved["label"]).groupby(saved["client"], observed=True).mean()
        accuracy = results.metrics.query("variant == @name and metric == 'accuracy'").set_index("scope")["value"]
        assert accuracy["client:" + own.index.astype(str)].tolist() == pytest.approx(own.tolist())
        assert accuracy["all"] < own.mean() - 0.1  # each has forgotten the classes that it lacks


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"personal.kind": "ditto", "model": {"kind": "logistic"}}, "needs a network"),
        ({"personal.kind": "finetune", "privacy.epsilon": 1, "train.class_weight": "none"}, "ε does not count"),
        ({"personal": {"kind": "fedper", "layers": 3}}, "has 3 and one must be shared"),
        ({"personal.kind": "ditto", "strategy.kind": "central"}, "changes no selected variant"),
    ],
)
def test_what_cannot_be_personal_is_refused(workspace, keys, message):
    with pytest.raises(ValueError, match=message):
        run({}, keys)
