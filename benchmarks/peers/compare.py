"""A round's local training against JAX, PyTorch and the processor's peak, turn by turn on one core of Linux.

    python -m benchmarks.peers.compare JAX_PYTHON [ROOT]

`JAX_PYTHON` is the interpreter of the environment that `jax_round.py` describes. With a root of data sets, real
ToN_IoT rows are timed beside the benchmark shape.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benchmarks.peak import at_peak
from benchmarks.references import TRAIN, cpu_seconds, fused_training, network_for, real_run, shards, torch_training
from fedbench.evaluation.tally import softmax
from fedbench.federation.rows import Rows
from fedbench.models.fused import FusedLearner
from fedbench.models.learner import Shard
from fedbench.simulation.dealing import deal

TURNS, TORCH_TURNS = 15, 2


def real_shards(root: Path) -> list[Shard]:
    """The ten IID clients of `compare`, less a row each where needed to make them equal, so that JAX compiles once."""
    with real_run(root) as run:
        data = run.shared.open()
        clients = [rows for rows, _ in deal(data, run.partition, run.seed)]
    size = min(len(rows.y) for rows in clients)
    return [Rows(rows.x[:size], rows.y[:size]).shard(TRAIN, len(data.classes)) for rows in clients]


def write_job(path: Path, clients: Sequence[Shard]) -> None:
    network = network_for(clients)
    job = {name: [getattr(shard, name) for shard in clients] for name in ("x", "y", "class_weights")}
    for k, (kernel, bias) in enumerate(network.layers(network.initial(0))):
        job |= {f"kernel{k}": kernel, f"bias{k}": bias}
    settings = TRAIN.model_dump(include={"epochs", "batch_size", "lr"})
    np.savez(path, dropout=network.dropout, l2=network.l2, **settings, **job)


@contextmanager
def jax_training(python: str, clients: Sequence[Shard]) -> Iterator[Callable[[], dict]]:
    """A call that has JAX train a round, and gives its CPU seconds and the first client's weights."""
    with TemporaryDirectory() as scratch:
        write_job(Path(scratch, "job.npz"), clients)
        command = [python, Path(__file__).with_name("jax_round.py"), Path(scratch, "job.npz")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            if not (ready := peer.stdout.readline()):
                sys.exit(f"{python} could not run the JAX peer. `jax_round.py` says what it needs.")
            print(" ", ready.strip())

            def one_round() -> dict:
                print(file=peer.stdin, flush=True)
                return json.loads(peer.stdout.readline())

            yield one_round


def loss_of(weights: Sequence[float], clients: Sequence[Shard]) -> float:
    """On the first client's rows. It shows that a peer did the same work."""
    first = clients[0]
    outputs = FusedLearner(network_for(clients), TRAIN).outputs(np.array(weights, np.float32), first.x)
    return log_loss(first.y, softmax(outputs), sample_weight=first.class_weights[first.y], labels=range(first.classes))


def compare(python: str, clients: Sequence[Shard]) -> None:
    ours = fused_training(clients)
    once = partial(cpu_seconds, repeats=1)
    with jax_training(python, clients) as theirs:
        print(f"  loss: {loss_of(ours()[0].weights, clients):.3f}, JAX's {loss_of(theirs()['weights'], clients):.3f}")
        others = {
            "JAX": (lambda: theirs()["seconds"], TURNS),
            "PyTorch": (partial(once, torch_training(clients)), TORCH_TURNS),
            "peak": (partial(cpu_seconds, at_peak(clients), 2), TURNS),
        }
        for name, (seconds, turns) in others.items():
            pairs = np.array([(seconds(), once(ours)) for _ in range(turns)])
            ratios, (other, own) = pairs[:, 0] / pairs[:, 1], np.median(pairs, axis=0)
            print(
                f"  {name:8}{other:7.3f} s against our {own:.3f} s: "
                f"{np.median(ratios):.2f} times ({ratios.min():.2f} to {ratios.max():.2f})"
            )


def main(python: str, root: str | None = None) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # which JAX inherits, and sizes its thread pools by
    cases = {"benchmark shape": shards()} | ({"ToN_IoT": real_shards(Path(root))} if root else {})
    with threadpool_limits(1):
        for name, clients in cases.items():
            print(name, flush=True)
            compare(python, clients)


if __name__ == "__main__":
    main(*sys.argv[1:])
