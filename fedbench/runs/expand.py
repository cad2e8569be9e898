"""A study and its data, expanded into runs. Every mistake in either shows here, before any training."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import joblib

from fedbench.data.dataset import load_dataset
from fedbench.data.prepare import Prepared, prepare
from fedbench.data.settings import Data
from fedbench.data.sources import Source
from fedbench.partition import PARTITIONERS, Partition
from fedbench.runs.settings import Settings
from fedbench.runs.study import Study, blaming


@dataclass(frozen=True)
class Shared:
    """Prepared rows in a scratch file, which the parent and its workers all map into memory."""

    path: Path
    digest: str  # of everything that training can see

    @classmethod
    def of(cls, data: Prepared, scratch: Path) -> "Shared":
        path = scratch / f"{uuid4().hex}.joblib"
        joblib.dump(data, path)
        return cls(path, fingerprint(data))

    def open(self) -> Prepared:
        data: Prepared = joblib.load(self.path, mmap_mode="r")
        return data


def fingerprint(data: Prepared) -> str:
    digest = sha256(data.x.data)
    digest.update(data.y.data)
    digest.update(repr((data.x.shape, data.validation, len(data.classes), data.classes.normal)).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Run:
    variant: str
    seed: int
    settings: Settings
    shared: Shared
    partition: Partition


def expand(study: Study, source: Source, scratch: Path) -> list[Run]:
    """Read once for each `data` section, prepare once a seed, and partition once for equal settings."""
    groups: dict[str, dict[str, Settings]] = {}
    for name, settings in study.variants.items():
        groups.setdefault(settings.data.model_dump_json(), {})[name] = settings
    runs = [run for variants in groups.values() for run in _runs(variants, study.seeds, source, scratch)]
    return sorted(
        runs, key=lambda run: (list(study.variants).index(run.variant), study.seeds.index(run.seed))
    )


def _runs(
    variants: dict[str, Settings], seeds: tuple[int, ...], source: Source, scratch: Path
) -> Iterator[Run]:
    section: Data = next(iter(variants.values())).data
    dataset = load_dataset(source, section, scratch)
    for seed in seeds:
        data = prepare(dataset, section, seed)
        shared = Shared.of(data, scratch)
        partitions: dict[str, Partition] = {}
        for name, settings in variants.items():
            if (kind := repr(settings.partition)) not in partitions:
                with blaming(f"variant {name}"):
                    partitions[kind] = PARTITIONERS.build(settings.partition).partition(data, seed)
            yield Run(name, seed, settings, shared, partitions[kind])
