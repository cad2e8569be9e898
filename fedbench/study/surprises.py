"""Settings that are valid, but may not do what their author meant. They are said, not refused."""

from collections.abc import Iterator
from typing import Any

from fedbench.simulation.plan import SimulatedPlan
from fedbench.study.keys import Inherited, Layer, leaves
from fedbench.study.settings import DEFAULTS, KINDS, Settings, resolve
from fedbench.study.study import Study

# These mean the same in every kind that has them, so passing them on is what users expect.
COMMON = {
    "partition": ("clients", "brokers", "column", "delays", "rate"),
    "compression": ("error_feedback",),
    "poison": ("clients", "start"),
}


def surprises(study: Study) -> list[str]:
    """A sentence for each, naming the variants that it concerns."""
    defaults = dict(leaves(resolve(DEFAULTS).model_dump(mode="json")))
    found: dict[str, list[str]] = {}
    for name, settings in study.variants.items():
        stacked, own = study._layers.stacked(name), study._layers.pinned(name)
        for sentence in (*_inherited(stacked, settings), *_unread(settings, own, defaults), *_left_out(settings)):
            found.setdefault(sentence, []).append(name)
    return [f"In {', '.join(names)}, {sentence}" for sentence, names in found.items()] + _several_sources(study)


def _several_sources(study: Study) -> list[str]:
    sources = dict.fromkeys(settings.data.source for settings in study.variants.values())
    if len(sources) == 1:
        return []
    return [
        f"The variants read different data ({', '.join(sources)}), and only those on the same data can be compared. "
        "To run every variant on each, use `datasets`."
    ]


def _inherited(stacked: Layer, settings: Settings) -> Iterator[str]:
    for section, registry in KINDS.items():
        values = getattr(settings, section)
        for key, value in stacked[section].items():
            if not isinstance(value, Inherited) or key in COMMON.get(section, ()):
                continue
            default = registry.defaults(values["kind"]).get(key, values[key])
            if values[key] != default:
                yield (
                    f"{section}.kind={values['kind']} takes {section}.{key}={values[key]}, which was set for another "
                    f"kind. Its own default is {default}. Set {section}.{key} beside the kind to choose."
                )


def _unread(settings: Settings, own: dict[str, Any], defaults: dict[str, Any]) -> Iterator[str]:
    """A forest plainly ignores the study's `train`. A key is named if the variant sets it, or reads its neighbours."""
    used, unread = settings.used(), []
    for path, value in (dict(leaves(settings.model_dump(mode="json"))) | own).items():
        section = path.partition(".")[0]
        expected = section in SimulatedPlan.model_fields and (path in own or section in used)
        if expected and not settings.reads(path) and value != defaults.get(path):
            unread.append(f"{path}={value}")
    if unread:
        kinds = f"model.kind={settings.model['kind']} with strategy.kind={settings.strategy['kind']}"
        yield f"{kinds} has no use for {', '.join(unread)}."


def _left_out(settings: Settings) -> Iterator[str]:
    if settings.data.split == "site" and settings.facts.model_per_site:
        yield "each site has its own model, which a held-out site cannot train. With data.split=site it is left out."
