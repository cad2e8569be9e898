"""One variant's settings, and how layers of keys combine into them."""

from collections.abc import Iterable
from typing import Any

from fedbench.core.errors import InputError, suggest
from fedbench.core.kinds import Kind, Registry
from fedbench.core.plugins import find_plugin, is_plugin
from fedbench.core.settings import Section, checked
from fedbench.data.settings import Data
from fedbench.evaluation.decision import Decision
from fedbench.federation.clients import CLIENTS
from fedbench.federation.compression import COMPRESSORS
from fedbench.federation.kinds import METHODS
from fedbench.federation.method import Facts
from fedbench.federation.personal import PERSONAL
from fedbench.federation.poison import ATTACKS
from fedbench.federation.privacy import Privacy
from fedbench.federation.refit import REFITS
from fedbench.models.kinds import MODELS
from fedbench.models.learner import Train
from fedbench.partition import PARTITIONERS
from fedbench.simulation.clock import Clock
from fedbench.simulation.label_check import check_plan, checks_labels
from fedbench.simulation.participation import Participation
from fedbench.simulation.plan import SimulatedPlan
from fedbench.study.keys import Inherited, Layer, merge, overlap, unmarked

KINDS: dict[str, Registry[Any]] = {
    "partition": PARTITIONERS,
    "model": MODELS,
    "strategy": METHODS,
    "client": CLIENTS,
    "compression": COMPRESSORS,
    "refit": REFITS,
    "personal": PERSONAL,
    "poison": ATTACKS,
}
SECTIONS: dict[str, type[Section]] = {
    "data": Data,
    "train": Train,
    "clock": Clock,
    "participation": Participation,
    "privacy": Privacy,
    "decision": Decision,
}
DEFAULTS: Layer = {
    "partition": {"kind": "dirichlet"},
    "model": {"kind": "mlp"},
    "strategy": {"kind": "fedavg"},
    "client": {"kind": "default"},
    "compression": {"kind": "none"},
    "refit": {"kind": "none"},
    "personal": {"kind": "none"},
    "poison": {"kind": "none"},
}
IN_TRAINING = ("model", "strategy", "client", "compression", "poison")  # the sections whose plug-ins training loads


class Settings(SimulatedPlan):
    data: Data
    partition: Kind
    decision: Decision

    def in_effect(self) -> Layer:
        """Without the training settings that this model and strategy never read."""
        return self.used() | self.model_dump(mode="json", exclude=set(SimulatedPlan.model_fields))

    def depends_on(self, path: str) -> bool:
        """Whether this dotted key, or one within it, can change the result."""
        section = path.partition(".")[0]
        if section == "partition":
            return not self.facts.pooled
        if path == "privacy.secure_sum":  # the baselines read only its neighbours, and the trees name it only once set
            return self.facts.federated
        return section in ("data", "decision") or self.reads(path) or overlap([path], self.facts.reads)

    def stored_facts(self, trained: Facts | None = None) -> dict[str, Any]:
        """What results keep, so that no reader need know the kinds. A finished training's own facts come first."""
        facts = trained or self.facts
        return facts._asdict() | {
            "reads": sorted(facts.reads),
            "trivial": facts.pooled and MODELS.find(self.model["kind"]).trivial,
            "real_sites": has_real_sites(self.partition),
        }

    def plugins(self, sections: Iterable[str] = IN_TRAINING) -> dict[str, bytes]:
        """By default, the files that training loads. A partitioner's is not among them: its work is done before."""
        kinds = [getattr(self, section)["kind"] for section in sections]
        return {plugin.path: plugin.source for plugin in map(find_plugin, filter(is_plugin, kinds))}

    def check(self) -> None:
        super().check()
        if self.data.split == "site" and not has_real_sites(self.partition):
            raise InputError("data.split=site needs the sites as clients. Set partition.kind to file or column.")
        if not MODELS.build(self.model).probabilistic:
            kind = f"model.kind={self.model['kind']}"
            if self.data.train_on != "normal":
                raise InputError(f"{kind} learns what is normal. Set data.train_on=normal and data.task=binary.")
            if not self.decision.is_fitted:
                raise InputError(f"{kind} gives no probability. Set decision.false_alarm_budget, such as 0.01.")
        if checks_labels(self):
            self._check_label_check()

    def _check_label_check(self) -> None:
        check_plan(self)
        if self.data.train_on == "normal":
            raise InputError("label_check compares classes, but with data.train_on=normal a model learns only one.")
        if self.data.split == "site":
            raise InputError(
                "label_check leaves sites out by itself, and data.split=site would do so again. Choose another split."
            )


def has_real_sites(partition: Kind) -> bool:
    return not is_plugin(partition["kind"]) and PARTITIONERS.find(partition["kind"]).real_sites


def apply(base: Layer, layer: Layer) -> Layer:
    """`merge`, except that a new kind keeps only the keys that it also has, each marked as inherited."""
    kept = dict(base)
    for name, registry in KINDS.items():
        old, new = base.get(name), layer.get(name)
        if isinstance(old, dict) and isinstance(new, dict) and new.get("kind", old.get("kind")) != old.get("kind"):
            kept[name] = {key: Inherited.of(old[key]) for key in registry.keys(new["kind"]) if key in old}
    return merge(kept, layer)


def complete(values: Layer) -> Settings:
    """Each section checked by itself, with its defaults."""
    values = unmarked(values)
    for name, section in SECTIONS.items():
        values[name] = checked(section, values.get(name, {}), name)
    for name, registry in KINDS.items():
        if not isinstance(values[name], dict):
            raise InputError(f"{name} must hold keys and values. Did you mean {name}.kind={values[name]}?")
        values[name] = registry.complete(values[name])
    return checked(Settings, values, "")


def resolve(values: Layer) -> Settings:
    settings = complete(values)
    settings.check()
    if not settings.reads("train.mu"):  # so that no table calls it FedProx
        settings = settings.model_copy(update={"train": settings.train.model_copy(update={"mu": 0.0})})
    return settings


def check_top_keys(values: Layer, also: tuple[str, ...] = ()) -> None:
    """Refuse a key that is no section, pointing to `train.lr` for `lr`."""
    known = [*Settings.model_fields, *also]
    inner = [f"{name}.{key}" for name, section in SECTIONS.items() for key in section.model_fields]
    inner += [f"{name}.{key}" for name, r in KINDS.items() for kind in r.classes for key in r.keys(kind)]
    for key in values:
        if key not in known:
            section, dot, inside = str(key).partition(".")
            if dot and section in known:
                raise InputError(f"Unknown key '{key}'. In a study file, nest it: `{section}: {{{inside}: ...}}`.")
            homes = [path for path in inner if path.endswith(f".{key}")]
            raise InputError(f"Unknown key '{key}'. {suggest(homes[0], homes) if homes else suggest(str(key), known)}")
