"""A study file and its overrides, resolved into a header and each variant's settings."""

import re
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Annotated, Any, Literal

from pydantic import Field

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.core.settings import Section, Several, Share, checked
from fedbench.data.sources import Origin
from fedbench.evaluation.attribution import Attribution
from fedbench.evaluation.claims import Claim
from fedbench.evaluation.table import METRICS
from fedbench.study.axes import as_text, read_axes
from fedbench.study.datasets import read_datasets
from fedbench.study.files import variants_of
from fedbench.study.keys import Layer, check_name, leaves, merge, overlap, unmarked
from fedbench.study.presentation import Presentation
from fedbench.study.settings import DEFAULTS, KINDS, SECTIONS, Settings, apply, check_top_keys, has_real_sites, resolve
from fedbench.study.sweep import ABOUT, Draft, Grid
from fedbench.study.tune import Tune


class Header(Section):
    """The keys that belong to the whole study, not to a variant."""

    name: str = "study"
    title: str = ""
    seeds: Several[Annotated[int, Field(ge=0, strict=True)]] = (0, 1, 2, 3, 4)
    target_accuracy: Share = 0.8
    claims: tuple[Claim, ...] = ()
    tune: Tune = Tune()
    attribution: Attribution | None = None
    report: Presentation = Presentation()
    # The built-in study whose published values it is set beside.
    paper: Literal["intrusion", "calibration", "routing"] | None = None


@dataclass(frozen=True)
class Layers:
    """Defaults, the file's base, `key=value`, the data set, the variant, and `variants.NAME.key=value`, in order.

    A swept variant has its base's layers, then the swept values, then whatever is written under its own name.
    """

    name: str
    file: Layer
    overrides: Layer
    only: tuple[str, ...] = ()
    dataset: str | None = None

    @cached_property
    def datasets(self) -> dict[str, Layer]:
        return read_datasets(self.file, self.overrides)

    @cached_property
    def entries(self) -> dict[str, Draft]:
        """Every variant, selected or not."""
        layers = variants_of(self.file), variants_of(self.overrides)
        names, sweep = layers[0] | layers[1], merge(self.file, self.overrides).get("sweep")
        # A study without variants has one, which must not vanish when one of its swept variants is changed.
        if not names or (sweep and not layers[0] and any(name.startswith("default_") for name in names)):
            names = {"default": {}} | names
        entries = Grid(self.base(), {name: [each.get(name, {}) for each in layers] for name in names}, sweep).entries()
        for name, entry in entries.items():
            if entry.levels and len(name) > 80:
                raise InputError(
                    f"The sweep makes the name '{name}', which has more than 80 characters. "
                    "Give its values short names, with {values: [...], names: [...]}."
                )
            check_name(name)
        if len({name.casefold() for name in entries}) < len(entries):
            raise InputError("Two variants' names differ only in case, so their folders could clash.")
        return entries

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """The variants that a name stands for: itself, or those that were swept from it."""
        found: dict[str, list[str]] = {}
        for variant, entry in self.entries.items():
            for name in entry.names:
                found.setdefault(name, []).append(variant)
        return found

    def header(self) -> Header:
        values = merge(self.file, self.overrides)
        check_top_keys(values, also=(*Header.model_fields, "variants", "sweep", "datasets"))
        header = checked(Header, {key: values[key] for key in Header.model_fields if key in values}, "")
        if not header.seeds or len(set(header.seeds)) < len(header.seeds):
            raise InputError(f"seeds must list one or more different numbers, but is {list(header.seeds)}.")
        check_name(header.name)
        self._check_named(header)
        return header

    def _check_named(self, header: Header) -> None:
        named = [("attribution", name) for name in (header.attribution.variants if header.attribution else ())]
        named += [("report.confusion", header.report.confusion)] if header.report.confusion else []
        baseline, bases = header.report.baseline, [entry.names[0] for entry in self.entries.values()]
        named += [("report.baseline", baseline)] if baseline and baseline not in bases else []
        if header.tune.variant in self.families:
            named.append(("tune.variant", header.tune.variant))
        for key, name in named:
            if name not in self.families:
                raise InputError(f"{key} names the unknown variant '{name}'. {suggest(name, self.families)}")
            with blaming(key):
                self._check_is_one(name)
        for claim in header.claims:
            with blaming(f"claim '{claim.says}'"):
                check_terms(claim, list(self.families))
                for _, name, _, _ in claim.terms:
                    self._check_is_one(name, ", or drop the claims with claims=[]")

    def _check_is_one(self, name: str, otherwise: str = "") -> None:
        if name not in self.entries:
            raise InputError(
                f"'{name}' is swept. Name one of its variants, such as '{self.families[name][0]}'{otherwise}."
            )

    def selected(self) -> list[str]:
        for name in self.only:
            if name not in self.families:
                raise InputError(f"--only names the unknown variant '{name}'. {suggest(name, self.families)}")
        chosen = {variant for name in self.only for variant in self.families[name]}
        return [name for name in self.entries if name in chosen or not chosen]

    def base(self) -> Layer:
        base = apply(apply(DEFAULTS, _settings_of(self.file)), _settings_of(self.overrides))
        if self.dataset is None or not isinstance(base.get("data", {}), dict):
            return base
        return merge(base, {"data": self.datasets[self.dataset]})

    def stacked(self, variant: str) -> Layer:
        return reduce(apply, self.entries[variant].layers, self.base())

    def settings(self, variant: str) -> Settings:
        values = self.base()
        self._check_kinds(values)
        with blaming(f"variant {variant}"):
            for layer in self.entries[variant].layers:
                check_top_keys(layer, also=ABOUT)
                values = apply(values, layer)
            return resolve(values)

    def _check_kinds(self, base: Layer) -> None:
        """A variant with another kind would silently drop a mistaken key of the base."""
        for section, registry in KINDS.items():
            if not isinstance(base[section], dict):
                continue
            kind = base[section]["kind"]
            known = [f"{section}.{key}" for key in ["kind", *registry.keys(kind)]]
            for key in base[section]:
                if f"{section}.{key}" not in known:
                    fix = self._variant_with(section, key) or suggest(f"{section}.{key}", known)
                    raise InputError(f"Unknown key '{section}.{key}' for {section}.kind={kind}. {fix}")

    def _variant_with(self, section: str, key: str) -> str | None:
        for name, layer in variants_of(self.file).items():
            kind = dict(leaves(layer)).get(f"{section}.kind")
            if kind and key in KINDS[section].keys(kind):
                return f"To set it for one variant, write variants.{name}.{section}.{key}=VALUE."
        return None

    def check_reach(self, variants: dict[str, Settings], changes: Layer) -> None:
        """Refuse an override that would be ignored."""
        self._check_sweep_changes(changes)
        for name, layer in variants_of(changes).items():
            family = [variants[each] for each in self.families[name] if each in variants]
            if not family:
                raise InputError(f"variants.{name} changes no selected variant. Add {name} to --only.")
            for path, value in leaves(_settings_of(layer)):
                if not any(_is_read(path, value, settings) for settings in family):
                    model, strategy = family[0].model["kind"], family[0].strategy["kind"]
                    raise InputError(
                        f"variants.{name}.{path}={value} changes nothing: model.kind={model} with "
                        f"strategy.kind={strategy} has no use for it."
                    )
        for path, value in leaves(_settings_of(changes)):
            # Central variants are scored by client, but a partition is meant for those that train by client.
            trained = {
                name: s for name, s in variants.items() if not s.facts.pooled or not path.startswith("partition.")
            }
            meant = trained or variants
            if not any(
                _is_read(path, value, s) and self.pinned(name).get(path, value) == value for name, s in meant.items()
            ):
                # The likeliest target is a variant in which the key is at work.
                held = {name: dict(leaves(s.in_effect())).get(path) for name, s in meant.items()}
                name = max(held, key=lambda name: (bool(held[name]), held[name] is not None))
                form = f" To change one, write variants.{name}.{path}={value}." if held[name] is not None else ""
                raise InputError(
                    f"{path}={value} changes no selected variant: each sets its own, or has no use for it.{form}"
                )

    def _check_sweep_changes(self, changes: Layer) -> None:
        swept = [axis.key for axis in read_axes(merge(self.file, self.overrides).get("sweep"))]
        for path, value in leaves(_settings_of(changes)):
            if path in swept:
                raise InputError(f"{path} is swept. To run one value, write 'sweep.{path}=[{as_text(value)}]'.")
        for key, values in (changes.get("sweep") or {}).items():
            if values is None and swept and key not in (self.file.get("sweep") or {}):
                raise InputError(f"sweep.{key}=null removes no swept key. {suggest(key, swept)}")

    def pinned(self, variant: str) -> Layer:
        return self.entries[variant].pinned

    def check_datasets(self, changes: Layer) -> None:
        """Refuse what would make the data sets the same, and an override that each of them overrules."""
        for name, entry in self.entries.items():
            for key in ("data.source", "data.sites"):
                if overlap([key], [path for path in entry.pinned if path != "data"]):
                    raise InputError(f"variant {name} sets {key}, but `datasets` chooses the data. Keep one.")
        shared = self.base().get("data")
        for name, own in self.datasets.items():
            if isinstance(shared, dict) and shared.get("sites") and "sites" not in own:
                raise InputError(f"data.sites would replace the source of data set {name}. Give each its own `sites`.")
        entries = [dict(leaves({"data": entry})) for entry in self.datasets.values()]
        for path, value in leaves(_settings_of(changes)):
            if all(entry.get(path, value) != value for entry in entries):
                form = f"datasets.{next(iter(self.datasets))}{path.removeprefix('data')}={value}"
                raise InputError(f"{path}={value} changes no data set: each sets its own. To change one, write {form}.")

    def origin(self) -> Origin | None:
        """Taken from every variant, selected or not, so that all get the same rows, features and split."""
        partitions = [unmarked(self.stacked(name)["partition"]) for name in self.entries]
        natural = [each for each in partitions if isinstance(each, dict) and has_real_sites(each)]
        if len({each.get("column") for each in natural}) > 1:
            raise InputError("Variants tell sites apart in different ways, so they could not share a split. Keep one.")
        return Origin(natural[0].get("column")) if natural else None


def _is_read(path: str, value: Any, settings: Settings) -> bool:
    section, _, key = path.partition(".")
    if path == "rounds" or (
        section in SECTIONS and key and dict(leaves(SECTIONS[section]().model_dump())).get(key) == value
    ):
        return True  # harmless, and usual in a command line that is reused with --only
    if path == "train.mu" and not settings.reads(path):
        return False
    read = settings.in_effect()
    return section in read and (section not in KINDS or key.partition(".")[0] in read[section])


def _settings_of(values: Layer) -> Layer:
    return {key: value for key, value in values.items() if key in Settings.model_fields}


def check_terms(claim: Claim, variants: list[str]) -> None:
    for _, variant, scope, metric in claim.terms:
        if variant not in variants:
            raise InputError(f"Unknown variant '{variant}'. {suggest(variant, variants)}")
        if not re.fullmatch("all|(class|client|domain|unseen):.+", scope):
            raise InputError(f"Unknown scope '{scope}'. Use all, class:NAME, client:NAME, domain:NAME or unseen:NAME.")
        if metric not in METRICS:
            raise InputError(f"Unknown metric '{metric}'. {suggest(metric, METRICS)}")
