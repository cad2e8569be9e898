"""Time one FedAvg round of the benchmark shape in pfl-research, on one thread.

It needs an environment of its own:

    python -m venv pfl-env
    pfl-env/bin/pip install torch==2.13.0
    pfl-env/bin/pip install pfl==0.6.0
    pfl-env/bin/python benchmarks/peers/pfl_round.py

pfl gets the lighter job: it does not reshuffle, and there is no L2, class weighting or evaluation.
"""

import time
from importlib.metadata import version

import torch
from pfl.aggregate.simulate import SimulatedBackend
from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
from pfl.data import FederatedDataset
from pfl.data.dataset import Dataset
from pfl.data.sampling import get_user_sampler
from pfl.hyperparam import NNEvalHyperParams, NNTrainHyperParams
from pfl.model.pytorch import PyTorchModel
from torch import nn

CLIENTS, ROWS, FEATURES, CLASSES = 10, 17_000, 22, 11
EPOCHS, BATCH_SIZE, LR = 5, 128, 0.001


class Detector(nn.Sequential):
    def __init__(self) -> None:
        first = nn.Linear(FEATURES, 64), nn.ReLU(), nn.Dropout(0.25)
        second = nn.Linear(64, 32), nn.ReLU(), nn.Dropout(0.2)
        super().__init__(*first, *second, nn.Linear(32, CLASSES))
        self.rows_seen = 0

    def loss(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        self.rows_seen += len(x)
        return nn.functional.cross_entropy(self(x), y)

    def metrics(self, x: torch.Tensor, y: torch.Tensor) -> dict:
        return {}


def round_seconds() -> float:
    x = torch.randn(CLIENTS, ROWS, FEATURES)
    y = (x @ torch.randn(FEATURES, CLASSES)).argmax(dim=-1)
    sampler = get_user_sampler("minimize_reuse", list(range(CLIENTS)))
    clients = FederatedDataset(lambda client: Dataset((x[client], y[client])), sampler)
    detector = Detector()
    model = PyTorchModel(detector, torch.optim.Adam, torch.optim.SGD(detector.parameters(), lr=1.0))
    start = time.process_time()
    FederatedAveraging().run(
        NNAlgorithmParams(
            central_num_iterations=1, evaluation_frequency=1, train_cohort_size=CLIENTS, val_cohort_size=None
        ),
        SimulatedBackend(training_data=clients, val_data=None),
        model,
        NNTrainHyperParams(local_num_epochs=EPOCHS, local_learning_rate=LR, local_batch_size=BATCH_SIZE),
        NNEvalHyperParams(local_batch_size=None),
        send_metrics_to_platform=False,
    )
    seconds = time.process_time() - start
    assert detector.rows_seen == CLIENTS * ROWS * EPOCHS, "the round did other work than intended"
    return seconds


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"{min(round_seconds() for _ in range(2)):7.3f} s  pfl {version('pfl')}, torch {torch.__version__}")
