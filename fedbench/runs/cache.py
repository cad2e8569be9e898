"""Finished trainings on disk, under a hash of everything that decided them."""

import json
import pickle
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pyarrow as pa

from fedbench.core.caches import cache_folder
from fedbench.core.files import write_atomically
from fedbench.federation.training import Training
from fedbench.runs.expand import Run

PACKAGE = Path(__file__).parent.parent
# Preparation and partitioning are not listed, since the key holds the arrays that they produce.
TRAINING_CODE = (
    "core/*.py",
    "models/**/*.py",
    "evaluation/*.py",
    "federation/**/*.py",
    "simulation/*.py",
)
LIBRARIES = ("fedbench-ids", "numpy", "numba", "scipy", "scikit-learn", "lightgbm", "torch", "opacus")


@cache
def versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


@cache
def code_digest() -> str:
    files = sorted(path for pattern in TRAINING_CODE for path in PACKAGE.glob(pattern))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def training_key(run: Run) -> str:
    run = run.trained_as or run
    parts = [run.settings.used(), run.seed, run.shared.digest, versions(), code_digest()]
    digest = sha256(json.dumps(parts, sort_keys=True).encode())
    digest.update(b"".join(run.plugins.values()))
    if not run.settings.facts.pooled:
        digest.update(run.partition.client.data)
        digest.update(repr(run.partition.names).encode())
    if run.settings.reads("poison") and run.settings.poison["kind"] != "none":  # an attack may name them
        data = run.shared.open()
        digest.update(repr((data.classes.names, data.encoder.names)).encode())
    return digest.hexdigest()


class Cache:
    """An entry is a checksum, then a compressed pickle. One that is damaged counts as absent."""

    def __init__(self) -> None:
        self.folder = cache_folder()

    def has(self, key: str) -> bool:
        return (self.folder / key).exists()

    def get(self, key: str) -> Training | None:
        try:
            entry = (self.folder / key).read_bytes()
        except OSError:
            return None
        if sha256(entry[32:]).digest() != entry[:32]:
            return None
        with pa.input_stream(pa.py_buffer(entry)[32:], compression="zstd") as stream:
            training: Training = pickle.loads(stream.read())
        return training

    def put(self, key: str, training: Training) -> None:
        body = pa.compress(pickle.dumps(training), "zstd", asbytes=True)
        write_atomically(self.folder / key, sha256(body).digest() + body)
