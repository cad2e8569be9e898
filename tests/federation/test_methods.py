import numpy as np
import pytest
from sklearn.utils.class_weight import compute_class_weight

from fedbench import Study, Update
from fedbench.federation.rows import Rows
from fedbench.federation.strategies import FedAvg
from fedbench.partition import PARTITIONERS
from fedbench.simulation.train import train
from tests.tables import prepared


def trained(overrides):
    data = prepared()
    settings = Study.load({"rounds": 5, "partition": {"clients": 4}}, overrides).variants["default"]
    return train(data, PARTITIONERS.build(settings.partition).partition(data, 0), settings, 0)


def test_fedavg_weights_by_rows():
    start = np.ones(2, np.float32)
    ends = {1: np.float32([5, 1]), 3: np.float32([1, 9])}
    updates = [Update(0, 1, rows, 1, 0.0, 0, end, end - start) for rows, end in ends.items()]
    assert FedAvg().aggregate(start, updates).tolist() == [2, 7]


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_fedavg_with_one_full_batch_step_is_central_training(backend):
    step = {"epochs": 1, "batch_size": 10**6, "optimizer": "sgd", "lr": 0.5, "class_weight": "none"}
    shared = {"train": step | {"backend": backend}, "model.dropout": [0, 0]}
    federated = trained(shared).models.shared.weights
    central = trained(shared | {"strategy.kind": "central"}).models.shared.weights
    np.testing.assert_allclose(federated, central, atol=1e-5)
    assert np.abs(central - trained(shared | {"rounds": 1}).models.shared.weights).max() > 0.01


def test_one_client_alone_is_central_training():
    alone = trained({"strategy.kind": "local", "partition.clients": 1}).models.by_site["C1"]
    np.testing.assert_array_equal(alone.weights, trained({"strategy.kind": "central"}).models.shared.weights)


def test_early_stopping_keeps_the_lowest_validation_loss():
    noisy = {"strategy.kind": "central", "train.lr": 0.05}
    stopped = trained(noisy | {"strategy.patience": 3, "rounds": 100})
    losses = [r[4] for r in stopped.history if r[1] == "validation" and r[3] == "log_loss"]
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 3
    np.testing.assert_array_equal(
        stopped.models.shared.weights, trained(noisy | {"rounds": best}).models.shared.weights
    )


def test_class_weights_come_from_the_clients_own_labels():
    data = prepared()
    shard = Rows(data.x[data.y != 1], data.y[data.y != 1]).shard(Study.load({}).variants["default"].train, 3)
    expected = compute_class_weight("balanced", classes=np.array([0, 2]), y=shard.y)
    np.testing.assert_allclose(shard.class_weights[[0, 2]], expected, rtol=1e-6)
