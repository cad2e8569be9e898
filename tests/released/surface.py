"""What a program can depend on, as plain data. `surface.jsonl` is what this module printed at e7a96b7."""

import inspect
import json

import typer

import fedbench
from fedbench import Study
from fedbench.cli import app

KINDS = {
    "partition": "iid dirichlet quantity site file column conventional least_delay least_cost",
    "model": "mlp logistic autoencoder random_forest lightgbm boosted_trees majority",
    "strategy": "central local histogram fedavg fedasync fedavgm fedadam fedbuff scaffold",
    "compression": "none topk int8",
}
STUDIES = "calibration compare intrusion leaderboard privacy routing sites telemetry"
# What a kind needs beside itself to make a valid study.
NEEDS = {
    "column": {"partition.column": "site"},
    "autoencoder": {"data.train_on": "normal", "decision.threshold": 0.5},
    "histogram": {"model.kind": "boosted_trees"},
    "scaffold": {"train.optimizer": "sgd"},
}


def parameters(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if not p.name.startswith("_")
    ]


def members(cls):
    """A method's parameters, or None for any other attribute."""
    names = [name for name in dir(cls) if not name.startswith("_")]
    return {name: parameters(getattr(cls, name)) if callable(getattr(cls, name)) else None for name in names}


def public_names():
    found = {name: getattr(fedbench, name) for name in fedbench.__all__}
    return {
        name: {"call": parameters(value), "members": members(value) if inspect.isclass(value) else {}}
        for name, value in found.items()
    }


def commands():
    return {
        name: {
            "arguments": [p.name for p in command.params if p.param_type_name == "argument"],
            "flags": {flag: p.is_flag for p in command.params if p.param_type_name == "option" for flag in p.opts},
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def kind_keys(section, kind):
    base = {"strategy": {"kind": "central"}} if section == "model" else {}
    study = Study.load(base, {f"{section}.kind": kind, **NEEDS.get(kind, {})})
    return study.variants["default"].model_dump(mode="json")[section]


def flat(values, prefix=""):
    found = {}
    for key, value in values.items():
        found |= flat(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {prefix + key: value}
    return found


def variant_keys(study, defaults):
    """Each variant's keys that differ from the defaults."""
    dumps = {name: flat(settings.model_dump(mode="json")) for name, settings in Study.load(study).variants.items()}
    return {name: {k: v for k, v in dump.items() if defaults.get(k, ...) != v} for name, dump in dumps.items()}


def surface():
    default = Study.load({})
    defaults = flat(default.variants["default"].model_dump(mode="json"))
    return {
        "names": public_names(),
        "commands": commands(),
        "header": flat(default.header.model_dump(mode="json")),
        "defaults": defaults,
        "kinds": {s: {kind: kind_keys(s, kind) for kind in kinds.split()} for s, kinds in KINDS.items()},
        "studies": {study: variant_keys(study, defaults) for study in STUDIES.split()},
    }


if __name__ == "__main__":
    for part, entries in surface().items():
        for name, value in entries.items():
            print(json.dumps([part, name, value]))
