"""A study and its data, expanded into runs. Every mistake in either shows here, before any training."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import joblib

from fedbench.core.errors import blaming
from fedbench.data.load import open_data
from fedbench.data.prepare import Prepared, prepare
from fedbench.data.sources import Source
from fedbench.partition import PARTITIONERS, Partition
from fedbench.runs.checks import check_against_data, check_attribution
from fedbench.runs.settings import Settings
from fedbench.runs.study import Study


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
    for scope, rows in data.domains(slice(None)).items():
        digest.update(scope.encode() + rows.tobytes())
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
    groups: dict[str, list[str]] = {}
    for name, settings in study.variants.items():
        groups.setdefault(repr((settings.data, settings.site_column)), []).append(name)
    runs = [run for names in groups.values() for run in _runs(study, names, source, scratch)]
    order = list(study.variants)
    return sorted(runs, key=lambda run: (order.index(run.variant), study.seeds.index(run.seed)))


def _runs(study: Study, variants: list[str], source: Source, scratch: Path) -> Iterator[Run]:
    first, attribution = study.variants[variants[0]], study.header.attribution
    dataset_of = open_data(source, first.data, scratch, first.site_column)
    for seed in study.seeds:
        data = prepare(dataset_of(seed), first.data, seed)
        shared = Shared.of(data, scratch)
        partitions: dict[str, Partition] = {}
        for name in variants:
            settings = study.variants[name]
            with blaming(f"variant {name}"):
                check_against_data(settings, data)
                if (kind := repr(settings.partition)) not in partitions:
                    partitions[kind] = PARTITIONERS.build(settings.partition).partition(data, seed)
                if attribution and name in attribution.variants:
                    check_attribution(attribution, settings, data, partitions[kind])
            yield Run(name, seed, settings, shared, partitions[kind])
