"""What a variant is, in plain words. A kind that has no words here, such as a plug-in, is named with its keys."""

from collections.abc import Iterator, Mapping
from typing import Any

from fedbench.report.context import Report, Variant
from fedbench.report.parts import capitalised, joined, listed, plural, value_text
from fedbench.report.places import describe

# Braces take the section's own keys.
MODELS = {
    "mlp": "a neural network",
    "logistic": "logistic regression",
    "autoencoder": "an autoencoder of normal traffic",
    "random_forest": "a random forest",
    "lightgbm": "LightGBM's boosted trees",
    "boosted_trees": "boosted trees",
    "random_trees": "boosted trees with random splits",
}
STRATEGIES = {
    "fedavg": "averaging the clients' models (FedAvg)",
    "fedavgm": "averaging with momentum (FedAvgM)",
    "fedadam": "averaging with adaptive steps (FedAdam)",
    "fedasync": "mixing in each update as it arrives (FedAsync)",
    "fedbuff": "averaging every few updates as they arrive (FedBuff)",
    "scaffold": "averaging, corrected for each client's drift (SCAFFOLD)",
    "histogram": "summing the clients' histograms",
    "median": "taking each weight's median",
    "trimmed_mean": "averaging without each weight's extremes (trimmed mean)",
    "krum": "keeping the updates nearest to the others (Krum)",
    "geometric_median": "taking the updates' geometric median",
    "centered_clipping": "clipping the updates around the last step (centered clipping)",
    "fltrust": "weighting updates by how they agree with the server's own (FLTrust)",
}
PERSONAL = {
    "finetune": "each client fine-tuning the shared model",
    "fedper": "the last layers kept at each client (FedPer)",
    "ditto": "each client training its own model near the shared one (Ditto)",
}
# Each reads after "2 hostile clients".
ATTACKS = {
    "label_flip": "with flipped labels",
    "hide": "labelling attacks as normal",
    "backdoor": "planting a backdoor",
    "sign_flip": "reversing the update",
    "noise": "sending noise",
    "alie": "shifting the mean within the honest spread (ALIE)",
    "ipm": "sending the honest mean reversed (IPM)",
}
PARTITIONS = {
    "iid": "with the same mix of classes (IID)",
    "dirichlet": "with different mixes of classes (Dirichlet α = {alpha:g})",
    "class_mix": "of equal size, each with its own class mix (Dirichlet α = {alpha:g})",
    "quantity": "of different sizes (Dirichlet α = {alpha:g})",
    "conventional": "that each get one broker's traffic",
    "least_delay": "fed by brokers that cut the slowest {cut:.0%} of their links",
    "least_cost": "fed by the cheapest routes that keep skew within {skew:g}",
}
COMPRESSORS = {
    "topk": "only the largest {share:.0%} of each update sent",
    "int8": "updates rounded to 8 bits",
}
CALIBRATORS = {"platt": "Platt scaling", "isotonic": "isotonic regression", "temperature": "temperature scaling"}


def descriptions(report: Report) -> dict[str, str]:
    """A sentence for each variant. Those that would read the same also name the settings that tell them apart."""
    alike: dict[str, list[Variant]] = {}
    for variant in report.variants.values():
        alike.setdefault(_sentence(report, variant), []).append(variant)
    found = {}
    for sentence, variants in alike.items():
        varying = _varying(variants)
        for variant in variants:
            keys = _own_settings(variant, varying)
            found[variant.name] = f"{sentence} Here {joined(keys)}." if keys else sentence
    return {name: found[name] for name in report.variants}


def contrast(variant: Variant, other: Variant) -> str:
    """What `variant` has and `other` lacks, such as "boosted trees". Empty if their settings are the same."""
    if model_of(variant) != model_of(other):  # the rest then follows from it, or matters less
        return model_of(variant)
    theirs = [_strategy(other), *_extras(other)]
    own = [words for words in (_strategy(variant), *_extras(variant)) if words not in theirs]
    return joined(own or _own_settings(variant, _varying([variant, other]))[:3])


def model_of(variant: Variant) -> str:
    return _words(variant.settings["model"], MODELS, "the model")


def attack_of(variant: Variant) -> str:
    """Such as "2 hostile clients sending noise"."""
    poison = variant.settings["poison"]
    attack = {key: value for key, value in poison.items() if key not in ("clients", "start")}
    return f"{plural(poison['clients'], 'hostile client')} {_words(attack, ATTACKS, 'making the attack')}"


def _clients(report: Report, variant: Variant) -> str:
    """Such as "10 simulated clients with the same mix of classes (IID)"."""
    number = len(report.clients(variant.name))  # none if every run failed
    noun = "site" if variant.facts["real_sites"] else "simulated client"
    counted = plural(number, noun) if number else f"{noun}s"
    if variant.facts["real_sites"]:
        return counted
    return f"{counted} {_words(variant.settings['partition'], PARTITIONS, 'dealt by')}"


def _sentence(report: Report, variant: Variant) -> str:
    model = capitalised(model_of(variant))
    sentence = {
        "trivial": "The trivial baseline: it gives every row the same answer.",
        "pooled": f"{model}, trained centrally on everyone's rows.",
        "alone": f"{model}, trained separately at each of {_clients(report, variant)}. Nothing is shared.",
        "federated": f"{model}, federated by {_strategy(variant)} over {_clients(report, variant)}.",
    }[variant.role]
    extras = list(_extras(variant))
    return f"{sentence} With {joined(extras)}." if extras and variant.role != "trivial" else sentence


def _strategy(variant: Variant) -> str:
    noun = "the asynchronous strategy" if variant.facts["asynchronous"] else "the strategy"
    return _words(variant.settings["strategy"], STRATEGIES, noun)


def _extras(variant: Variant) -> Iterator[str]:
    """Each reads after "with"."""
    if variant.role == "federated":
        yield from _of_federation(variant)
    if variant.kind("refit") == "head":
        yield "a refitted output layer"
    if variant.attacked:
        yield attack_of(variant)
    privacy = variant.settings["privacy"]
    if variant.reads("privacy") and privacy["epsilon"] is not None:
        yield f"noise for differential privacy (ε = {privacy['epsilon']:g})"
    elif variant.reads("privacy") and privacy["clip"] is not None:
        yield "each row's influence clipped, but no noise"
    if variant.reads("train.logit_adjustment") and variant.settings["train"]["logit_adjustment"]:
        yield "scores adjusted for rare classes"
    if isinstance(unseen := variant.settings["data"].get("unseen"), list) and unseen:
        yield f"{listed(unseen)} kept out of training"
    yield from _of_decision(variant.settings["decision"])


def _of_federation(variant: Variant) -> Iterator[str]:
    settings = variant.settings
    if variant.reads("train.mu") and settings["train"]["mu"]:
        yield f"a pull towards the shared model (FedProx, μ = {settings['train']['mu']:g})"
    if variant.reads("client") and settings["client"]["kind"] != "default":
        yield _words(settings["client"], {}, "the client")
    if variant.model_per_site:
        yield PERSONAL.get(variant.kind("personal"), "a model for each client")
    yield from _of_defence(settings["strategy"])
    if variant.reads("compression") and settings["compression"]["kind"] != "none":
        yield _words(settings["compression"], COMPRESSORS, "updates compressed by")
    if settings["privacy"].get("secure_sum"):
        yield "masks that let the server see only totals (a secure sum)"
    if variant.reads("participation") and settings["participation"]["fraction"] < 1:
        yield f"{settings['participation']['fraction']:.0%} of the clients at work at a time"
    if variant.reads("participation") and settings["participation"]["dropout"]:
        yield f"{settings['participation']['dropout']:.0%} of updates lost"
    if variant.reads("trusted_rows") and settings["trusted_rows"]:
        yield f"{plural(settings['trusted_rows'], 'trusted row')} at the server"


def _of_defence(strategy: Mapping[str, Any]) -> Iterator[str]:
    if strategy["kind"] not in STRATEGIES:  # a plug-in is named with its keys, which may mean anything
        return
    if strategy.get("clip"):
        yield "long updates clipped"
    if strategy.get("mix"):
        yield "each update mixed with its nearest neighbours"


def _of_decision(decision: Mapping[str, Any]) -> Iterator[str]:
    if decision["calibrate"] != "none":
        method = CALIBRATORS.get(decision["calibrate"], decision["calibrate"])
        each = "" if decision["per"] == "global" else f" for each {decision['per']}"
        yield f"scores calibrated{each} ({method})"
    if decision["false_alarm_budget"] is not None:
        yield f"a false-alarm budget of {100 * decision['false_alarm_budget']:g}%"
    elif decision["objective"]:
        yield "alarm thresholds chosen on validation rows"
    elif decision["threshold"] is not None:
        yield f"an alarm threshold of {decision['threshold']:g}"


def _words(section: Mapping[str, Any], known: Mapping[str, str], noun: str) -> str:
    if section["kind"] in known:
        return known[section["kind"]].format(**section)
    keys = ", ".join(f"{key} = {value_text(value)}" for key, value in section.items() if key != "kind")
    name = section["kind"].rpartition("/")[2]  # a plug-in's folder says nothing to a reader
    return f"{noun} {name} ({keys})" if keys else f"{noun} {name}"


def _varying(variants: list[Variant]) -> set[str]:
    """The dotted keys in which they differ."""
    first, *rest = (_dotted(variant.settings) for variant in variants)
    return {key for each in rest for key in first.keys() | each.keys() if first.get(key) != each.get(key)}


def _own_settings(variant: Variant, varying: set[str]) -> list[str]:
    """Such as "train.lr = 0.01"."""
    return [
        f"{key} = {'null' if value is None else value_text(value)}"
        for key, value in _dotted(variant.settings).items()
        if key in varying and _matters(variant, key)
    ]


def _matters(variant: Variant, key: str) -> bool:
    section = key.partition(".")[0]
    if section == "partition":
        return not variant.facts["pooled"]
    return section in ("data", "model", "strategy", "decision") or variant.reads(key)


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in settings.items():
        found |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found


def skew_label(variant: Variant) -> str:
    return describe({key: value for key, value in variant.settings["partition"].items() if key != "clients"})
