"""A study: named variants of one set of settings, each run with several seeds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fedbench.core.errors import blaming
from fedbench.data.sources import Origin
from fedbench.study.files import find_study, inherit, read_overrides, read_study, variants_of
from fedbench.study.keys import merge
from fedbench.study.layers import Header, Layers
from fedbench.study.settings import Settings


@dataclass(frozen=True)
class Study:
    """Checked and complete. Make one with `Study.load`."""

    header: Header
    variants: dict[str, Settings]
    origin: Origin | None
    _layers: Layers = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def seeds(self) -> tuple[int, ...]:
        return self.header.seeds

    @property
    def notes(self) -> list[str]:
        return []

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
        with blaming(layers.name):
            header = layers.header()
            variants = {name: layers.settings(name) for name in layers.select(only)}
            layers.check_reach(variants, changes)
            return cls(header, variants, layers.origin(), layers)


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
