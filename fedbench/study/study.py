"""A study: named variants of one set of settings, each run with several seeds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fedbench.core.errors import blaming
from fedbench.data.sources import Origin
from fedbench.study.files import find_study, inherit, read_overrides, read_study, variants_of
from fedbench.study.keys import Layer, merge
from fedbench.study.layers import Header, Layers
from fedbench.study.settings import Settings, apply
from fedbench.study.sweep import Swept


@dataclass(frozen=True)
class Study:
    """Named variants of one set of settings, checked and complete. Make one with `Study.load`.

    Attributes:
        header: The keys of the whole study, such as `title`, `seeds` and `claims`.
        variants: Each selected variant's settings by name, with every default written out.
        origin: How rows are traced to real sites, or None if every variant simulates its clients.
        titles: The `title` of each variant that has one, selected or not.
        sweep: The `base` and the swept values of each variant that a sweep made, selected or not.
        datasets: With that key, the study on each data set by name. The other attributes are then the first one's.
        dataset: In each of those, its name.

    Example:
        >>> study = Study.load("compare", ["rounds=20"], only=["rf", "fedavg_iid"])
        >>> study.variants["fedavg_iid"].train.lr
        0.001
    """

    header: Header
    variants: dict[str, Settings]
    origin: Origin | None
    _layers: Layers = field(repr=False, compare=False)
    titles: dict[str, str] = field(default_factory=dict)
    sweep: dict[str, Swept] = field(default_factory=dict)
    datasets: "dict[str, Study]" = field(default_factory=dict)
    dataset: str | None = None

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
            only: The variants to keep. The name of a swept one's base keeps all its values. Default: all.

        Raises:
            ValueError: For an unknown key or variant, a bad value, settings that do not go together, or an
                override that changes nothing.
        """
        changes, chosen = read_overrides(overrides), (only,) if isinstance(only, str) else tuple(only)
        if isinstance(source, Study):
            layers = source._layers
            if layers.only and not chosen:
                chosen = (*layers.only, *variants_of(changes))
            layers = replace(layers, overrides=merge(layers.overrides, changes), only=chosen)
        elif isinstance(source, Mapping):
            layers = Layers("study", inherit(dict(source), Path()), changes, chosen)
        else:
            layers = Layers(str(source), read_study(find_study(source)), changes, chosen)
        with blaming(layers.name):
            if layers.dataset is not None or not layers.datasets:
                return _resolved(layers, changes)
            layers.header()  # its mistakes are no data set's
            layers.check_datasets(changes)
            studies = {}
            for name in layers.datasets:
                with blaming(f"data set {name}"):
                    studies[name] = _resolved(replace(layers, dataset=name), changes)
            return replace(on_datasets(studies), _layers=layers)


def _resolved(layers: Layers, changes: Layer) -> Study:
    header = layers.header()
    variants = {name: layers.settings(name) for name in layers.selected()}
    layers.check_reach(variants, changes)
    titles = {name: entry.title for name, entry in layers.entries.items() if entry.title}
    sweep = {name: entry.swept for name, entry in layers.entries.items() if entry.swept}
    return Study(header, variants, layers.origin(), layers, titles, sweep, dataset=layers.dataset)


def with_defaults(study: Study, defaults: Layer) -> Study:
    """With these keys wherever neither its file nor its overrides set them."""
    layers = study._layers
    with blaming(layers.name):
        return _resolved(replace(layers, file=apply(defaults, layers.file)), {})


def on_datasets(studies: dict[str, Study]) -> Study:
    return replace(next(iter(studies.values())), datasets=studies, dataset=None)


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
