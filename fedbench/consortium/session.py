"""The coordinator's part in a study, for as long as every site stays: agree, prepare, train, and gather counts."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from math import fsum

import numpy as np

from fedbench.consortium import wire
from fedbench.consortium.agreement import Agreement, Offer, agree, doubts
from fedbench.consortium.counts import Counts
from fedbench.consortium.link import NetworkLink
from fedbench.consortium.members import Members, SiteFailedError
from fedbench.consortium.rules import STUDY_KEYS, plan_of
from fedbench.consortium.wire import step
from fedbench.core.classes import Classes
from fedbench.core.errors import InputError
from fedbench.data.dataset import Card
from fedbench.data.encoding import Encoder
from fedbench.data.schema import fixed_encoder
from fedbench.data.settings import Data
from fedbench.data.summed import encoder_from_sums
from fedbench.data.wording import listed
from fedbench.federation import preparation
from fedbench.federation.link import Link
from fedbench.federation.messages import MalformedError
from fedbench.federation.method import Method, Models
from fedbench.federation.plan import Job
from fedbench.federation.rows import Rows
from fedbench.federation.secure_link import SecureLink
from fedbench.federation.training import Training, serve
from fedbench.models.kinds import MODELS
from fedbench.models.storage import to_arrays
from fedbench.results.writer import RunKey
from fedbench.runs.cache import Cache, code_digest, versions
from fedbench.simulation.sequel import Finished, joined
from fedbench.study.settings import Settings
from fedbench.study.study import Study


@dataclass(frozen=True)
class SitesData:
    """All that the coordinator knows of the sites' rows for one run."""

    card: Card
    classes: Classes
    encoder: Encoder | None  # None where each site has its own
    rows: tuple[int, ...]  # each site's training rows
    fingerprint: str


class Session:
    """The sites keep one split and one encoding at a time, so it asks again only when those change."""

    agreement: Agreement  # these two are of the open data
    card: Card
    from_sums: tuple[Encoder | None, dict[str, str]]  # of the split, with the columns that were constant

    def __init__(self, members: Members, study: Study, cache: Cache) -> None:
        self.members, self.study, self.cache = members, study, cache
        self.opened: Data | None = None
        self.split_seed: int | None = None
        self.encoded: tuple[bool, SitesData] | None = None
        plans = {name: plan_of(each) | {"data": _study_keys(each.data)} for name, each in study.variants.items()}
        hello = wire.Hello(version=wire.this_version(), study=study.name, plans=plans)
        members.ask(step(wire.HELLO, hello))

    def data(self, settings: Settings, seed: int) -> SitesData:
        seed = seed if settings.data.split_seed is None else settings.data.split_seed
        fixed = MODELS.build(settings.model).has_noisy_sums
        if self.opened != settings.data:
            self._agree(settings.data)
        if self.split_seed != seed:
            self._split(settings.data, seed)
        if self.encoded is None or self.encoded[0] != fixed:
            self.encoded = fixed, self._encode(settings.data, fixed)
        return self.encoded[1]

    def _agree(self, data: Data) -> None:
        offers = self.members.ask_for(Offer, step(wire.OPEN, wire.Open(data=_study_keys(data))))
        self.agreement = agree(offers)
        if not self.agreement.normal and (data.task == "binary" or data.train_on == "normal"):
            raise InputError("No site has a normal class, and the study needs one. Give `fedbench join` --normal.")
        told = self.agreement.model_copy(update={"dropped": {}})  # what a site withholds is no other site's business
        held = self.members.ask_for(wire.RowCounts, step(wire.AGREE, told))
        self.card = _card(self.agreement, offers, held.values())
        self.opened, self.split_seed = data, None

    def _split(self, data: Data, seed: int) -> None:
        """Preparation's sums have no noise, so they are taken only if something is trained together from them."""
        sharing = [each for each in self.study.variants.values() if each.data == data and each.facts.federated]
        needing = [each for each in sharing if not MODELS.build(each.model).has_noisy_sums]
        masked = any(each.privacy.secure_sum for each in needing)
        self.members.ask(step(wire.SPLIT, wire.Split(seed=seed, masked=masked)))
        self.from_sums = None, {}
        if needing:
            link: Link = NetworkLink(self.members, [1] * len(self.members.names))
            total = partial(preparation.total, SecureLink(link) if masked else link)
            self.from_sums = encoder_from_sums(self.agreement.columns, data, total)
        self.split_seed, self.encoded = seed, None

    def _encode(self, data: Data, fixed: bool) -> SitesData:
        encoder, constant = (fixed_encoder(list(self.agreement.columns)), {}) if fixed else self.from_sums
        encoded = self.members.ask_for(wire.Encoded, step(wire.ENCODE, encoder))
        if empty := [name for name, own in encoded.items() if not own.rows]:
            raise InputError(f"With data.train_on=normal, {listed(empty)} would have no training rows.")
        fingerprint = sha256(repr(encoded).encode()).hexdigest()
        card = replace(self.card, dropped=self.card.dropped | constant)
        rows = tuple(own.rows for own in encoded.values())
        return SitesData(card, self.agreement.classes(data.task), encoder, rows, fingerprint)

    def check_cost(self, runs: Iterable[RunKey], fresh: bool) -> None:
        """So that no site spends ε on a study that it cannot finish. Only private trees pass a policy that limits ε."""
        costs: dict[RunKey | str, float] = {}  # variants may share a training, through the cache
        for variant, seed in runs:
            settings = self.study.variants[variant]
            if settings.facts.federated and settings.privacy.epsilon and MODELS.build(settings.model).has_noisy_sums:
                key = training_key(settings, seed, self.data(settings, seed))
                if fresh or self.cache.get(key) is None:
                    costs[(variant, seed) if fresh else key] = settings.privacy.epsilon
        if costs:
            self.members.ask(step(wire.COST, wire.Cost(epsilon=fsum(costs.values()))))

    def train(self, variant: str, settings: Settings, seed: int, data: SitesData, fresh: bool) -> tuple[Training, bool]:
        """The training, and whether it came from the cache. What a site trains alone, it keeps itself."""
        if not settings.facts.federated:
            return Training(settings.facts, Models(), [], {}), False
        key = training_key(settings, seed, data)
        if not fresh and (training := self.cache.get(key)):
            return training, True
        if sequel := settings.sequel():
            start, _ = self.train(variant, sequel[0], seed, data, fresh=False)
            training = joined(start, self._serve(variant, settings, seed, data, sequel[1].around(Finished(start))))
            training.timings["train_seconds"] += start.timings["train_seconds"]
        else:
            training = self._serve(variant, settings, seed, data, settings.method())
        self.cache.put(key, training)
        return training, False

    def _serve(self, variant: str, settings: Settings, seed: int, data: SitesData, method: Method) -> Training:
        job, start = job_for(settings, seed, data), time.monotonic()
        self.members.ask(step(wire.BEGIN, _terms(variant, settings, seed, data)))
        link, no_rows = (
            NetworkLink(self.members, data.rows),
            Rows(np.empty((0, job.features), np.float32), np.zeros(0, int)),
        )
        with np.errstate(over="ignore", invalid="ignore"):  # which is reported as divergence
            training = serve(job, method, link, no_rows)
        spent = link.totals()
        training.totals = {scope: spent.get(scope, {}) | own for scope, own in training.totals.items()}
        training.timings["train_seconds"] = time.monotonic() - start
        return training

    def counts(self, variant: str, settings: Settings, seed: int, data: SitesData, models: Models) -> dict[str, Counts]:
        arrays = to_arrays(models.shared) if models.shared else {}
        counts = self.members.ask_for(Counts, step(wire.FINISH, _terms(variant, settings, seed, data), **arrays))
        for site, own in counts.items():
            try:
                own.check(site, self.agreement.labels, data.classes)
            except MalformedError as fault:
                raise SiteFailedError(f"The reply of {site} {fault}") from None
        return counts


def job_for(settings: Settings, seed: int, data: SitesData) -> Job:
    assert data.encoder
    return Job(settings, seed, len(data.encoder.names), data.classes, real=True)


def training_key(settings: Settings, seed: int, data: SitesData) -> str:
    parts = ["consortium", settings.used(), seed, data.fingerprint, versions(), code_digest()]
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _terms(variant: str, settings: Settings, seed: int, data: SitesData) -> wire.RunTerms:
    return wire.RunTerms(
        variant=variant, seed=seed, plan=plan_of(settings), training=training_key(settings, seed, data)
    )


def _study_keys(data: Data) -> wire.Keys:
    return data.model_dump(mode="json", include=set(STUDY_KEYS))


def _card(agreement: Agreement, offers: dict[str, Offer], held: Iterable[wire.RowCounts]) -> Card:
    held, before, after = list(held), Counter[str](), Counter[str]()
    for own in held:
        before.update(own.before)
        after.update(own.after)
    digest = sha256(repr((agreement, held)).encode()).hexdigest()
    card = Card("the sites' own rows", digest, False, None, "", sum(own.read for own in held))
    card.classes_before = {name: before[name] for name in agreement.labels.names}
    card.classes_after = {name: after[name] for name in agreement.labels.names}
    card.dropped, card.files = dict(agreement.dropped), len(offers)
    card.notes.append("Each site's terminal has the warnings about its own rows, such as of leaks. They stay there.")
    card.warnings += doubts(agreement, offers)
    if agreement.normal and (lacking := [site for site, offer in offers.items() if not offer.normal]):
        card.warnings.append(f"Every row of {listed(lacking)} counts as an attack. If that is wrong, give it --normal.")
    return card
