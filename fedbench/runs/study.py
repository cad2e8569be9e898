"""A study: named variants of one set of settings, each run with several seeds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.core.settings import Section, Several, Share, checked
from fedbench.evaluation.attribution import Attribution
from fedbench.evaluation.claims import Claim
from fedbench.evaluation.names import LABELS
from fedbench.runs.settings import (
    DEFAULTS,
    KINDS,
    Layer,
    Settings,
    apply,
    check_top_keys,
    leaves,
    merge,
    resolve,
)
from fedbench.runs.study_file import find_study, inherit, read_overrides, read_study, variants_of
from fedbench.runs.tuning.settings import Tune


class Header(Section):
    """The keys that belong to the whole study, not to a variant."""

    name: str = "study"
    title: str = ""
    seeds: Several[Annotated[int, Field(ge=0, strict=True)]] = (0, 1, 2, 3, 4)
    target_accuracy: Share = 0.8
    claims: tuple[Claim, ...] = ()
    tune: Tune = Tune()
    attribution: Attribution | None = None
    # The built-in study whose published values it is set beside.
    paper: Literal["intrusion", "calibration", "routing"] | None = None


@dataclass(frozen=True)
class Study:
    """Checked and complete. Make one with `Study.load`."""

    header: Header
    variants: dict[str, Settings]
    _layers: "Layers" = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def seeds(self) -> tuple[int, ...]:
        return self.header.seeds

    @classmethod
    def load(
        cls,
        source: "str | Path | Mapping[str, Any] | Study" = "compare",
        overrides: Iterable[str] | Mapping[str, Any] = (),
        only: Iterable[str] = (),
    ) -> "Study":
        """`source` is a built-in study's name, a YAML file, what such a file would hold, or a study."""
        changes = read_overrides(overrides)
        if isinstance(source, Study):
            layers = replace(source._layers, overrides=merge(source._layers.overrides, changes))
            only = only or [*source.variants, *variants_of(changes)]
        elif isinstance(source, Mapping):
            layers = Layers("study", inherit(dict(source), Path()), changes)
        else:
            layers = Layers(str(source), read_study(find_study(source)), changes)
        with blaming(layers.origin):
            header = layers.header()
            variants = {name: layers.settings(name) for name in layers.select(only)}
            layers.check_reach(variants, changes)
        return cls(header, variants, layers)


def load_study(
    study: Study | str | Path | Mapping[str, Any],
    overrides: Iterable[str] | Mapping[str, Any],
    label: str | None,
    normal: str | Iterable[str] | None,
    only: Iterable[str],
) -> Study:
    """`Study.load`, with `--label` and `--normal` as overrides."""
    named = {
        "label": label,
        "normal": list(normal) if isinstance(normal, Iterable) and not isinstance(normal, str) else normal,
    }
    layer = read_overrides(overrides)
    if given := {key: value for key, value in named.items() if value is not None}:
        layer = merge(layer, {"data": given})
    return Study.load(study, layer, only)


@dataclass(frozen=True)
class Layers:
    """Defaults, the file's base, `key=value`, the variant, and `variants.NAME.key=value`, in that order."""

    origin: str
    file: Layer
    overrides: Layer

    def header(self) -> Header:
        values = merge(self.file, self.overrides)
        check_top_keys(values, also=(*Header.model_fields, "variants"))
        header = checked(Header, {key: values[key] for key in Header.model_fields if key in values}, "")
        if not header.seeds or len(set(header.seeds)) < len(header.seeds):
            raise InputError(f"seeds must list one or more different numbers, but is {list(header.seeds)}.")
        check_name(header.name)
        for name in header.attribution.variants if header.attribution else ():
            if name not in self.select(()):
                raise InputError(f"attribution names the unknown variant '{name}'. {suggest(name, self.select(()))}")
        for claim in header.claims:
            with blaming(f"claim '{claim.says}'"):
                check_terms(claim, self.select(()))
        return header

    def select(self, only: Iterable[str]) -> list[str]:
        names = list(variants_of(self.file) | variants_of(self.overrides)) or ["default"]
        chosen = [only] if isinstance(only, str) else list(only)
        for name in names:
            check_name(name)
        if len({name.casefold() for name in names}) < len(names):
            raise InputError("Two variants' names differ only in case, so their folders could clash.")
        for name in chosen:
            if name not in names:
                raise InputError(f"--only names the unknown variant '{name}'. {suggest(name, names)}")
        return [name for name in names if name in chosen or not chosen]

    def base(self) -> Layer:
        return apply(apply(DEFAULTS, _settings_of(self.file)), _settings_of(self.overrides))

    def own(self, variant: str) -> list[Layer]:
        return [variants_of(layer).get(variant, {}) for layer in (self.file, self.overrides)]

    def settings(self, variant: str) -> Settings:
        values = self.base()
        self._check_kinds(values)
        with blaming(f"variant {variant}"):
            for layer in self.own(variant):
                check_top_keys(layer)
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
        for name in variants_of(changes).keys() - variants.keys():
            raise InputError(f"variants.{name} changes no selected variant. Add {name} to --only.")
        for path, value in leaves(_settings_of(changes)):
            if not any(self._reaches(path, value, *item) for item in variants.items()):
                # The likeliest target is a variant in which the key is at work.
                held = {name: dict(leaves(s.model_dump())).get(path) for name, s in variants.items()}
                name = max(held, key=lambda name: (bool(held[name]), held[name] is not None))
                raise InputError(
                    f"{path}={value} changes no selected variant: each sets its own, or has no use for it. "
                    f"To change one, write variants.{name}.{path}={value}."
                )

    def _reaches(self, path: str, value: Any, variant: str, settings: Settings) -> bool:
        pinned = {key: v for layer in self.own(variant) for key, v in leaves(layer)}
        section, _, key = path.partition(".")
        if section in KINDS and key.partition(".")[0] not in getattr(settings, section):
            return False
        if path == "train.mu" and not settings.in_rounds:
            return bool(value == 0)
        return bool(pinned.get(path, value) == value)


def _settings_of(values: Layer) -> Layer:
    return {key: value for key, value in values.items() if key in Settings.model_fields}


def check_terms(claim: Claim, variants: list[str]) -> None:
    for _, variant, scope, metric in claim.terms:
        if variant not in variants:
            raise InputError(f"Unknown variant '{variant}'. {suggest(variant, variants)}")
        if not re.fullmatch("all|(class|client|domain):.+", scope):
            raise InputError(f"Unknown scope '{scope}'. Use all, class:NAME, client:NAME or domain:NAME.")
        if metric not in LABELS:
            raise InputError(f"Unknown metric '{metric}'. {suggest(metric, LABELS)}")


def check_name(name: str) -> None:
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,79}", name):
        raise InputError(
            f"The name {name!r} cannot be a folder's. Use 1 to 80 characters, with no slash or leading dot."
        )
