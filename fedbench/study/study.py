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
    """Named variants of one set of settings, checked and complete. Make one with `Study.load`.

    Attributes:
        header: The keys of the whole study, such as `title`, `seeds` and `claims`.
        variants: Each selected variant's settings by name, with every default written out.
        origin: How rows are traced to real sites, or None if every variant simulates its clients.

    Example:
        >>> study = Study.load("compare", ["rounds=20"], only=["rf", "fedavg_iid"])
        >>> study.variants["fedavg_iid"].train.lr
        0.001
    """

    header: Header
    variants: dict[str, Settings]
    origin: Origin | None
    _layers: Layers = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        """It names the default results folder and the MLflow experiment."""
        return self.header.name

    @property
    def seeds(self) -> tuple[int, ...]:
        """Each variant runs once with each."""
        return self.header.seeds

    @classmethod
    def load(
        cls,
        source: "str | Path | Mapping[str, Any] | Study" = "compare",
        overrides: Iterable[str] | Mapping[str, Any] = (),
        only: Iterable[str] = (),
    ) -> "Study":
        """Read and check a study. No data is opened, but plug-in files are run.

        Args:
            source: A built-in study's name, a YAML file, what such a file would hold, or a study.
            overrides: Changes to it, as `["rounds=20"]` or `{"rounds": 20}`.
            only: The variants to keep. Default: all.

        Raises:
            ValueError: For an unknown key or variant, a bad value, settings that do not go together, or an
                override that changes nothing.
        """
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
