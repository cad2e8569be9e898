"""A study and its data, expanded into runs. Every mistake in either shows here, before any training."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import joblib
import numpy as np

from fedbench.core.errors import InputError, blaming
from fedbench.core.plugins import describe
from fedbench.data.dataset import Dataset
from fedbench.data.load import open_data
from fedbench.data.prepare import Prepared, held_out_sites, prepare, split_rows
from fedbench.data.settings import EACH, Data
from fedbench.data.sources import Origin, Source
from fedbench.data.unseen import attacks_in_turn
from fedbench.federation.secure_link import check_site_count
from fedbench.federation.training import Training
from fedbench.models.kinds import MODELS
from fedbench.partition import PARTITIONERS, Partition
from fedbench.runs.checks import check_against_data, check_attack, check_attribution, check_memory, check_privacy
from fedbench.simulation.label_check import check_sites, checks_labels
from fedbench.simulation.preparation import fit_for
from fedbench.study.settings import Settings
from fedbench.study.study import Study

HeldOutSites = tuple[str | None, ...]  # some of a seed's splits, or none to mean all


@dataclass(frozen=True)
class Shared:
    """Prepared rows in a scratch file, which the parent and its workers all map into memory."""

    path: Path
    digest: str  # of everything that training can see

    @classmethod
    def of(cls, data: Prepared, scratch: Path) -> "Shared":
        path = scratch / f"{uuid4().hex}.joblib"
        # joblib unpickles in Python, which is slow for a wide table's thousands of features. So it gets those as bytes.
        joblib.dump((data.x, data.meta, pickle.dumps((data.classes, data.encoder, data.card))), path)
        return cls(path, fingerprint(data, slice(None)))

    def open(self) -> Prepared:
        x, meta, description = joblib.load(self.path, mmap_mode="r")
        return Prepared(x, meta, *pickle.loads(description))


def fingerprint(data: Prepared, rows: slice) -> str:
    digest = sha256(data.x[rows].data)
    digest.update(data.y[rows].data)
    digest.update(repr((data.x.shape[1], data.validation, len(data.classes), data.classes.normal)).encode())
    for scope, members in data.domains(rows).items():
        digest.update(scope.encode() + members.tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Run:
    variant: str
    seed: int
    settings: Settings
    shared: Shared
    partition: Partition
    plugins: dict[str, bytes]  # the content of each file that training loads
    held_out: str | None = None  # with `data.split: site`, a variant and seed have one run for each site
    start: Training | None = None  # the outcome of `earlier`, once it is at hand
    turn: str | None = None  # with `data.unseen: each`, a further run for each attack keeps that one out
    trained_as: "Run | None" = None  # a run whose training serves this one too

    @property
    def earlier(self) -> "Run | None":
        """The run whose training this one goes on from, as a refit does from FedAvg's."""
        sequel = self.settings.sequel()
        return replace(self, settings=sequel[0]) if sequel else None


class Expander:
    """Reads once for each `data` section, prepares once a split, and partitions once for equal settings."""

    def __init__(self, source: Source, scratch: Path, trains_here: bool = True) -> None:
        self.source, self.scratch = source, scratch
        self.trains_here = trains_here  # a cluster's workers may have more memory than this machine
        self._open: dict[str, Callable[[int], Dataset]] = {}
        self._prepared: dict[tuple[str, int, HeldOutSites, bool], dict[str | None, Shared]] = {}
        self._partitions: dict[tuple[Shared, str, int], Partition] = {}

    def expand(self, study: Study) -> list[Run]:
        by_data = sorted(study.variants, key=lambda name: repr(study.variants[name].data))
        runs = {name: [run for seed in study.seeds for run in self.runs(study, name, seed)] for name in by_data}
        self._open.clear()  # the table is the largest thing in memory, and training has no use for it
        if not any(runs.values()):
            raise InputError(
                "A held-out site has no rows to train a model of its own on. Select a variant with a shared model."
            )
        return [run for name in study.variants for run in runs[name]]

    def runs(self, study: Study, variant: str, seed: int) -> Iterator[Run]:
        """The variant's own runs, and then any turns of `data.unseen=each`."""
        settings = study.variants[variant]
        if settings.data.split == "site" and settings.facts.model_per_site:
            return
        own = {run.held_out: run for run in self._runs(study, variant, settings, seed)}
        yield from own.values()
        for attack, sites in self._turns(settings.data, study.origin, seed).items():
            without = settings.model_copy(update={"data": settings.data.model_copy(update={"unseen": (attack,)})})
            with blaming(f"without '{attack}'"):
                turns = list(self._runs(study, variant, without, seed, sites))
            for run in turns:
                yield replace(run, turn=attack, trained_as=own[run.held_out] if _ignores_attacks(settings) else None)

    def _runs(
        self, study: Study, variant: str, settings: Settings, seed: int, sites: HeldOutSites = ()
    ) -> Iterator[Run]:
        attribution = study.header.attribution
        # Clients are dealt by the usual features, so that a model with a fixed encoder gets the same ones.
        usual = self._splits(settings.data, study.origin, seed, sites, fixed=False)
        fixed = MODELS.build(settings.model).has_noisy_sums
        for held_out, shared in self._splits(settings.data, study.origin, seed, sites, fixed).items():
            data = shared.open()
            with blaming(f"variant {variant}"):
                check_against_data(settings, data, seed)
                if (key := (usual[held_out], repr(settings.partition), seed)) not in self._partitions:
                    self._partitions[key] = _partition(settings, usual[held_out].open(), seed)
                if self.trains_here:
                    check_memory(settings, data, self._partitions[key])
                check_privacy(settings, data, self._partitions[key])
                check_attack(settings, data, self._partitions[key], seed)
                with_rows = len(np.unique(self._partitions[key].client[data.train]))
                settings.method().check_cohort(settings.participation.cohort(with_rows))
                if settings.masked:
                    check_site_count(with_rows)
                if checks_labels(settings):
                    check_sites(settings, with_rows)
                if attribution and variant in attribution.variants:
                    check_attribution(attribution, settings, data, self._partitions[key])
            yield Run(variant, seed, settings, shared, self._partitions[key], settings.plugins(), held_out)

    def _splits(
        self, section: Data, origin: Origin | None, seed: int, sites: HeldOutSites, fixed: bool
    ) -> dict[str | None, Shared]:
        seed = _split_seed(section, seed)
        if (key := (repr((section, origin)), seed, sites, fixed)) not in self._prepared:
            dataset = self._dataset(section, origin, seed)
            self._prepared[key] = {
                site: Shared.of(prepare(dataset, section, seed, site, fit_for(section, fixed)), self.scratch)
                for site in sites or held_out_sites(dataset, section)
            }
        return self._prepared[key]

    def _turns(self, section: Data, origin: Origin | None, seed: int) -> dict[str, HeldOutSites]:
        """Each attack that gets a turn, with the splits in which it does."""
        if section.unseen != EACH:
            return {}
        seed = _split_seed(section, seed)
        dataset, turns = self._dataset(section, origin, seed), dict[str, HeldOutSites]()
        for site in held_out_sites(dataset, section):
            for attack in attacks_in_turn(dataset, split_rows(dataset.meta, section, seed, site), section):
                turns[attack] = (*turns.get(attack, ()), site)
        if not turns:
            raise InputError(
                f"data.unseen={EACH} finds no attack that has test rows and leaves another in the training rows. "
                "Choose another data.split or data.test."
            )
        return turns

    def _dataset(self, section: Data, origin: Origin | None, seed: int) -> Dataset:
        """Reading is the same whichever attacks are kept out."""
        if (key := repr((section.model_copy(update={"unseen": ()}), origin))) not in self._open:
            self._open.clear()
            self._open[key] = open_data(self.source, section, self.scratch, origin)
        return self._open[key](seed)


def _split_seed(section: Data, seed: int) -> int:
    return seed if section.split_seed is None else section.split_seed


def _ignores_attacks(settings: Settings) -> bool:
    """Whether training is the same with any attack or without: it has none, and no validation row steers it."""
    stops_early = settings.model.get("patience") or settings.strategy.get("patience")
    return settings.data.train_on == "normal" and not (stops_early or settings.trusted_rows or settings.plugins())


def _partition(settings: Settings, data: Prepared, seed: int) -> Partition:
    try:
        return PARTITIONERS.build(settings.partition).partition(data, seed)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"partition.kind={settings.partition['kind']} failed. {describe(error)}") from error
