"""What is searched: one variant, and the values that its keys may take."""

import json
from hashlib import sha256
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.core.kinds import Kind
from fedbench.core.plugins import find_plugin, is_plugin
from fedbench.data.settings import EACH
from fedbench.evaluation.metrics import has_one_attack
from fedbench.evaluation.table import METRICS
from fedbench.models.kinds import MODELS
from fedbench.runs.expand import Expander, Run, fingerprint
from fedbench.study.keys import leaves
from fedbench.study.study import Study
from fedbench.study.tune import Dimension, Tune

Params = dict[str, Any]  # by dotted key
FIRST_KEYS = {  # of the models that have gained some since the first release
    "random_forest": ("trees",),
    "lightgbm": ("trees", "leaves", "rate", "reg_lambda"),
    "boosted_trees": ("trees", "depth", "bins", "rate", "reg_lambda", "max_step", "min_hessian"),
}


class Space:
    """Checked at construction, so that a bad space is refused before any trial."""

    def __init__(self, study: Study, expander: Expander, tune: Tune | None = None) -> None:
        self.tune, self.expander, self.seed = tune or study.header.tune, expander, study.seeds[0]
        self.variant = _variant(study, self.tune.variant)
        # One seed's validation rows are another's test rows, so all seeds share the search's split.
        data = study.variants[self.variant].data
        split_seed = self.seed if data.split_seed is None else data.split_seed
        if data.split == "site":
            raise InputError("Tuning needs one split, and data.split=site makes several. Use random or time.")
        if data.unseen == EACH:
            raise InputError(
                f"With data.unseen={EACH}, a search would see every attack that it is later to find new. Name the ones "
                "to keep out of it, as in data.unseen=[dos], or write data.unseen=[]."
            )
        self.study = Study.load(study, {f"variants.{self.variant}.data.split_seed": split_seed}, [self.variant])
        self.default = self.run({})
        self.own = dict(leaves(self.default.settings.model_dump(mode="json")))
        for key, dimension in self.tune.space.items():
            with blaming(f"tune.space, {key}"):
                dimension.check()
                self._check_ends(key, dimension)
        self.distributions = {key: self._distribution(key, each) for key, each in self.tune.space.items()}

    def run(self, params: Params) -> Run:
        study = Study.load(self.study, {f"variants.{self.variant}.{key}": value for key, value in params.items()})
        return next(self.expander.runs(study, self.variant, self.seed))

    def check_objective(self) -> None:
        objective = self.tune.objective
        if METRICS[objective].binary and not has_one_attack(self.default.shared.open().classes):
            raise InputError(
                f"tune.objective={objective} is for two classes, one of them normal. "
                "Use macro_f1, or set data.task=binary."
            )

    def _check_ends(self, key: str, dimension: Dimension) -> None:
        runs = [self.run({key: value}) for value in dimension.choices or (dimension.low, dimension.high)]
        if len({repr(run.settings.in_effect()) for run in runs}) == 1:
            raise InputError(f"It changes nothing in the variant {self.variant}. Choose another with tune.variant.")
        rows = [run.shared.open().meta["part"] for run in (self.default, *runs)]
        if not all(each.equals(rows[0]) for each in rows):
            raise InputError("It changes which rows are held out, so trials could not be compared.")

    def _distribution(self, key: str, d: Dimension) -> BaseDistribution:
        if d.low is None or d.high is None:
            return CategoricalDistribution([_stored(choice) for choice in d.choices])
        if isinstance(d.low, int) and isinstance(d.high, int):
            value = dict(leaves(self.run({key: d.high}).settings.model_dump(mode="json"))).get(key)
            if isinstance(value, int):
                return IntDistribution(d.low, d.high, log=d.log)
        return FloatDistribution(d.low, d.high, log=d.log)

    def start(self) -> Params:
        """The first trial, as Optuna stores it."""
        values = {key: self.own.get(key) if d.start is None else d.start for key, d in self.tune.space.items()}
        return {key: _stored(value) for key, value in values.items() if self.tune.space[key].holds(value)}

    def params(self, stored: Params) -> Params:
        choices = {key: {_stored(choice): choice for choice in d.choices} for key, d in self.tune.space.items()}
        return {key: choices[key].get(value, value) for key, value in stored.items()}

    def baselines(self) -> list[Params]:
        """Runs outside the sampler: μ = 0, which no log scale reaches, and the variant as it stands."""
        own = {key: self.own.get(key) for key in self.tune.space}
        points = [own | {"train.mu": 0.0}] if "train.mu" in own else []
        points += [own] if own not in points and (not own or self.params(self.start()) != own) else []
        return [{key: value for key, value in point.items() if value is not None} for point in points]

    def identity(self) -> str:
        """What makes two commands the same search. Test rows and the number of trials have no part in it."""
        data, settings = self.default.shared.open(), self.default.settings
        chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude={"data": {"test"}})
        chosen["model"] = _as_released(settings.model)
        search = self.tune.model_dump(mode="json", include={"objective", "space"})
        rows = fingerprint(data, slice(data.validation.stop))
        dealt = sha256(self.default.partition.client[: data.validation.stop].data).hexdigest()
        sources = list((self.default.plugins | self._searched_plugins()).values()) + self._partitioner_source()
        return json.dumps([chosen, search, self.seed, rows, dealt, repr(sources)], sort_keys=True)

    def _partitioner_source(self) -> list[bytes]:
        """Where trials deal the rows anew, an edit may change their clients and not the variant's own."""
        kind = self.default.settings.partition["kind"]
        deals_anew = any(key.partition(".")[0] in ("partition", "data") for key in self.tune.space)
        return [find_plugin(kind).source] if deals_anew and is_plugin(kind) else []

    def _searched_plugins(self) -> dict[str, bytes]:
        """The content of each plug-in file that a choice names, by its path."""
        kinds = [
            value
            for key, dimension in self.tune.space.items()
            for choice in dimension.choices
            for path, value in leaves({key: choice})  # a choice may be a whole section
            if path.endswith(".kind") and is_plugin(value)
        ]
        return {plugin.path: plugin.source for plugin in map(find_plugin, kinds)}


def _as_released(model: Kind) -> Kind:
    """Without the keys that its kind has gained, while they stand at their defaults. So stored searches go on."""
    if model["kind"] not in FIRST_KEYS:
        return model
    first, defaults = ("kind", *FIRST_KEYS[model["kind"]]), MODELS.defaults(model["kind"])
    return {key: value for key, value in model.items() if key in first or value != defaults[key]}


def _stored(choice: Any) -> Any:
    """Optuna stores only scalars, and a choice may be a list of layer sizes."""
    return json.dumps(choice) if isinstance(choice, list | dict) else choice


def _variant(study: Study, named: str | None) -> str:
    variants = study.variants
    if named is not None and named not in variants:
        raise InputError(f"tune.variant names '{named}', which is no selected variant. {suggest(named, variants)}")
    return named or max(variants, key=lambda name: (variants[name].train.mu > 0, variants[name].reads("train.mu")))
