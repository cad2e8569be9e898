"""A site's part in a study: its answer to each step, within its policy."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from fedbench.consortium import wire
from fedbench.consortium.agreement import Agreement
from fedbench.consortium.kits import KEY, Kit
from fedbench.consortium.own_rows import OwnRows
from fedbench.consortium.own_runs import finish_run, kept_model
from fedbench.consortium.policy import Budget, Policy
from fedbench.consortium.rules import data_for, settings_from
from fedbench.consortium.wire import Keys, RefusalError, RunTerms, read, reply_with
from fedbench.core.arrays import Ints
from fedbench.core.errors import InputError
from fedbench.data.dataset import Card, Dataset
from fedbench.data.duplicates import copies_of
from fedbench.data.encoding import Encoder
from fedbench.data.prepare import Prepared, arrange
from fedbench.data.split import TRAIN
from fedbench.data.summed import TASKS, ColumnSums, encoder_from_sums
from fedbench.federation import preparation
from fedbench.federation.masking import KEY_TASKS, Answer, Masking
from fedbench.federation.messages import MalformedError, Reply, Request
from fedbench.federation.methods.alone import FIT
from fedbench.federation.site import Site
from fedbench.models.base import Predictor
from fedbench.models.storage import from_arrays
from fedbench.runs.expand import fingerprint
from fedbench.simulation import dealing
from fedbench.study.keys import check_name
from fedbench.study.settings import Settings

PLAIN_MODELS = ("dense", "reconstruction", "trees")  # a `custom` one holds code


class Member:
    """It serves one session of one coordinator. Each step sets what the later ones read."""

    agreement: Agreement  # these two from AGREE on
    dataset: Dataset
    order: Ints  # these four from SPLIT on
    meta: pd.DataFrame
    card: Card
    column_sums: ColumnSums
    data: Prepared  # from ENCODE on
    unpaid: float | None  # from BEGIN on: the training's ε, until it is charged

    def __init__(self, kit: Kit, policy: Policy, own: OwnRows, keys: Keys, out: Path, say: Callable[[str], None]):
        self.kit, self.policy, self.own, self.keys, self.out, self.say = kit, policy, own, keys, out, say
        self.budget, self.data_keys = Budget(kit, policy), data_for(keys, {})
        self.terms: RunTerms | None = None
        self.handler: Answer = _out_of_turn  # who answers all that is no step: the preparation, or a training

    def answer(self, request: Request) -> Reply:
        if "type" in request.arrays and str(request.arrays["type"]) not in PLAIN_MODELS:
            raise RefusalError("it takes only networks and trees from the network, never code.")
        steps = {
            wire.HELLO: self._hello,
            wire.OPEN: self._open,
            wire.AGREE: self._agree,
            wire.SPLIT: self._split,
            wire.ENCODE: self._encode,
            wire.COST: self._cost,
            wire.BEGIN: self._begin,
            wire.FINISH: self._finish,
        }
        if request.task not in steps:
            return self.handler(request)
        self.handler, self.terms = _out_of_turn, None
        return steps[request.task](request) or Reply()

    def _hello(self, request: Request) -> None:
        hello = read(request, wire.Hello)
        if hello.version != wire.this_version():
            raise RefusalError(
                f"it has fedbench {wire.this_version()}, and the coordinator {hello.version}. Install the same one."
            )
        self.policy.check_sites(len(self.kit.sites))
        self.say(f"The coordinator runs '{hello.study}': {', '.join(hello.plans)}.")
        for variant, plan in hello.plans.items():
            study_keys = plan.pop("data", {})
            settings = settings_from(plan, data_for(self.keys, study_keys))
            self.policy.check_training(variant, settings)

    def _open(self, request: Request) -> Reply:
        self.data_keys = data_for(self.keys, read(request, wire.Open).data)
        return reply_with(self.own.offer)

    def _agree(self, request: Request) -> Reply:
        self.agreement = read(request, Agreement)
        self.dataset = self.own.as_agreed(self.agreement, self.data_keys)
        card = self.dataset.card
        for note in [*card.notes[len(self.own.labelled.card.notes) :], *(f"Warning: {w}" for w in card.warnings)]:
            self.say(note)
        return reply_with(wire.RowCounts(read=card.rows_read, before=card.classes_before, after=card.classes_after))

    def _split(self, request: Request) -> None:
        split = read(request, wire.Split)
        self.order, self.meta, self.card = arrange(self.dataset, self.data_keys, split.seed)
        training = self.dataset.frame.iloc[self.order[self.meta["part"].to_numpy() == TRAIN]]
        self.column_sums = ColumnSums(training, self.agreement.columns, self.data_keys)
        masking = Masking() if split.masked else None
        answer = partial(self._prepare, masking)
        self.handler = masking.around(answer) if masking else answer

    def _prepare(self, masking: Masking | None, request: Request) -> Reply:
        if request.task not in TASKS:
            return _out_of_turn(request)
        self.policy.check_preparation(masked=masking is not None)
        self._check_masking(masking)
        return preparation.answer(self.column_sums.answer, request)

    def _encode(self, request: Request) -> Reply:
        """Without an encoder, the site makes its own: nothing will be trained together."""
        if request.arrays:
            encoder = read(request, Encoder)
        else:
            encoder, _ = encoder_from_sums(self.agreement.columns, self.data_keys, self._own_total)
        rows = self.order[self.meta["part"].to_numpy() == TRAIN]
        if encoder.shares and len(rows):  # its detector will meet rows like its own, not like all sites'
            encoder = encoder.with_shares(self.dataset.frame, rows, copies_of(self.dataset, rows))
        x = encoder.transform(self.dataset.frame, self.order)
        self.data = Prepared(x, self.meta, self.dataset.classes, encoder, self.card)
        keyed = hmac.new((self.kit.folder / KEY).read_bytes(), fingerprint(self.data, slice(None)).encode(), "sha256")
        return reply_with(wire.Encoded(rows=self.data.train.stop, fingerprint=keyed.hexdigest()))

    def _own_total(self, task: str, size: int, argument: Ints) -> Ints:
        return self.column_sums.answer(task, argument)

    def _cost(self, request: Request) -> None:
        self.budget.check("the study", read(request, wire.Cost).epsilon)

    def _begin(self, request: Request) -> None:
        terms, settings = self._read_terms(request)
        if not settings.facts.federated:
            raise RefusalError("what it trains alone stays with it.")
        if settings.privacy.epsilon is not None:
            self.budget.check(f"'{terms.variant}'", settings.privacy.epsilon)
        self.say(f"Training {terms.variant}, seed {terms.seed}, with the other sites.")
        self.unpaid, self.handler = settings.privacy.epsilon, partial(self._train, terms, self._site(terms, settings))

    def _train(self, terms: RunTerms, site: Site, request: Request) -> Reply:
        if request.task not in KEY_TASKS:
            self._check_masking(site.masking)
            if self.unpaid is not None:  # only now, so that another site's refusal costs this one nothing
                self.budget.charge(terms, self.unpaid, site.job.plan.privacy.delta)
                self.unpaid = None
        return site.answer(request)

    def _finish(self, request: Request) -> Reply:
        terms, settings = self._read_terms(request)
        if settings.facts.federated:
            predictor = from_arrays({name: array for name, array in request.arrays.items() if name != wire.JSON})
        else:
            predictor = kept_model(self.out, terms) or self._train_alone(terms, settings)
        counts = finish_run(self.out, self.kit.name, terms, settings, self.data, predictor)
        self.say(f"Finished {terms.variant}, seed {terms.seed}.")
        return reply_with(counts)

    def _train_alone(self, terms: RunTerms, settings: Settings) -> Predictor:
        self.say(f"Training {terms.variant}, seed {terms.seed}, on its own rows.")
        request = Request(FIT, counted=False, values={"site": self.kit.sites.index(self.kit.name)})
        return from_arrays(self._site(terms, settings).answer(request).arrays)

    def _read_terms(self, request: Request) -> tuple[RunTerms, Settings]:
        terms = read(request, RunTerms)
        try:
            check_name(terms.variant)
        except InputError as error:
            raise RefusalError(f"a variant's name is a path. {error}") from None
        self.terms, settings = terms, settings_from(terms.plan, self.data_keys)
        self.policy.check_training(terms.variant, settings)
        return terms, settings

    def _site(self, terms: RunTerms, settings: Settings) -> Site:
        """The coordinator knows the study's seed, so no noise may come from that."""
        seed = secrets.randbits(128) if settings.privacy.active else terms.seed
        ((rows, held_out),) = dealing.deal(self.data, dealing.pooled(self.data), seed)
        job = replace(dealing.job_for(self.data, settings, seed), real=True)
        return Site(job, settings.method(), replace(rows, noise_seed=None), held_out)

    def _check_masking(self, masking: Masking | None) -> None:
        if masking:
            self.policy.check_sites(masking.training_sites)


def _out_of_turn(request: Request) -> Reply:
    raise MalformedError("comes out of turn.")
