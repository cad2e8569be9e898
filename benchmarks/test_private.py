"""DP-SGD at the benchmark network, against plain fused training and against Opacus. Each pair takes equal steps."""

from dataclasses import replace

import pytest
import torch
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer

from benchmarks.references import NETWORK, TRAIN, shards
from fedbench.models.fused import FusedLearner
from fedbench.models.learner import Noise

NOISE = Noise(clip=1, multiplier=1)
both_batches = pytest.mark.parametrize("batch_size", [512, 128])


def fused_steps(shard, batch_size, epochs, noise):
    learner = FusedLearner(NETWORK, TRAIN.model_copy(update={"batch_size": batch_size, "epochs": epochs}))
    weights, shard = NETWORK.initial(0), replace(shard, noise=noise)
    return lambda: learner.train(weights, shard, 0)


def opacus_steps(shard, batch_size):
    """An epoch of Opacus with no waste: no data loader, no accountant, samples drawn beforehand, one thread."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    *hidden, last = (torch.nn.Linear(*kernel.shape) for kernel, _ in NETWORK.layers(NETWORK.initial(0)))
    blocks = zip(hidden, NETWORK.dropout, strict=True)
    layers = (part for dense, p in blocks for part in (dense, torch.nn.ReLU(), torch.nn.Dropout(p)))
    model = GradSampleModule(torch.nn.Sequential(*layers, last))
    adam = torch.optim.Adam(model.parameters(), TRAIN.lr)
    optimizer = DPOptimizer(
        adam, noise_multiplier=NOISE.multiplier, max_grad_norm=NOISE.clip, expected_batch_size=batch_size
    )
    x, y, steps = torch.tensor(shard.x), torch.tensor(shard.y), len(shard.y) // batch_size
    batches = [(x[chosen], y[chosen]) for chosen in torch.rand(steps, len(x)) < 1 / steps]

    def train():
        for rows, labels in batches:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(rows), labels).backward()
            optimizer.step()

    return train


@both_batches
def test_private_step(gate, batch_size):
    (shard,) = shards(1, 16_384)
    gate(fused_steps(shard, batch_size, 3, NOISE), reference=fused_steps(shard, batch_size, 3, None), rounds=10)


@both_batches
@pytest.mark.filterwarnings("ignore:Full backward hook is firing")
def test_private_against_opacus(gate, batch_size):
    (shard,) = shards(1, 8192)
    gate(fused_steps(shard, batch_size, 1, NOISE), reference=opacus_steps(shard, batch_size), rounds=3)
