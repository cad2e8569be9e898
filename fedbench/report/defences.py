"""A study's attacked variants as defences by attacks, for each kind of clients. It reads settings, not names."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from fedbench.report.context import Report, Variant
from fedbench.report.places import describe, place_name

NOT_THE_TRAINING = {"strategy": None, "trusted_rows": None, "poison": None, "label_check": None}


@dataclass(frozen=True)
class Defence:
    """Variants that differ only in their attack, and have the same number of hostile clients."""

    name: str
    hostile: int
    under: dict[str, Variant]  # by attack
    clean: Variant | None  # the same settings with no attacker
    fedavg: Variant | None  # the same training with no attacker and no defence

    def worst(self, report: Report) -> str:
        """The attack that leaves the lowest mean macro-F1. One that made a run fail is worse than any score."""
        return min(self.under, key=lambda attack: quality(report, self.under[attack]))

    def floor(self, report: Report) -> float:
        return quality(report, self.under[self.worst(report)])


def quality(report: Report, variant: Variant) -> float:
    """Mean macro-F1, or −∞ if a seed failed: the mean of the others would flatter it."""
    return report.number(variant.name, "macro_f1").mean if variant.seeds == report.seeds else -np.inf


def defences(report: Report) -> dict[str, list[Defence]]:
    """By the clients' description, with the fewest hostile clients first. Empty if nothing was attacked."""
    exposed = [variant for variant in report.variants.values() if variant.reads("poison")]
    if not any(variant.attacked for variant in exposed):
        return {}
    poisoned = [variant for variant in exposed if variant.kind("poison") != "none"]
    # An attack that no client makes trains the same model, but a variant without any is the plainer one to show.
    honest = sorted((v for v in exposed if not v.attacked), key=lambda variant: variant.kind("poison") == "none")
    clean = {variant.apart_from("poison"): variant for variant in honest}
    fedavg = {_training(variant): variant for variant in honest if variant.settings["strategy"]["kind"] == "fedavg"}
    attacks, several_rows = _attack_names(poisoned), len({variant.test_rows for variant in poisoned}) > 1
    found = {}
    for board in _grouped(poisoned, lambda variant: (variant.settings["partition"], variant.test_rows)):
        rows = [
            Defence(
                _name(row),
                row[0].settings["poison"]["clients"],
                {attacks[variant.name]: variant for variant in row},
                clean.get(row[0].apart_from("poison")),
                fedavg.get(_training(row[0])),
            )
            for row in _grouped(board, lambda v: (v.apart_from("poison"), v.settings["poison"]["clients"]))
        ]
        title = describe(board[0].settings["partition"]) + (f"; the rows of {board[0].label}" if several_rows else "")
        found[title] = sorted(_told_apart(rows), key=lambda row: row.hostile)
    return found


def attacks_of(rows: Iterable[Defence]) -> list[str]:
    return list(dict.fromkeys(attack for row in rows for attack in row.under))


def _grouped(variants: list[Variant], key: Callable[[Variant], object]) -> list[list[Variant]]:
    groups: dict[str, list[Variant]] = {}
    for variant in variants:
        groups.setdefault(repr(key(variant)), []).append(variant)
    return list(groups.values())


def _training(variant: Variant) -> str:
    return repr(variant.settings | NOT_THE_TRAINING)


def _attack_names(variants: list[Variant]) -> dict[str, str]:
    """By variant: its attack's kind, and any keys in which attacks of that kind differ."""
    names = {}
    for alike in _grouped(variants, lambda variant: variant.kind("poison")):
        sections = [variant.settings["poison"] | {"clients": None} for variant in alike]
        varying = [key for key in sections[0] if any(section[key] != sections[0][key] for section in sections)]
        for variant, section in zip(alike, sections, strict=True):
            kind = section["kind"].rpartition("/")[2]  # a plug-in's folder says nothing to a reader
            names[variant.name] = describe({"kind": kind} | {key: section[key] for key in varying})
    return names


def _name(row: list[Variant]) -> str:
    """Variants that were written one by one are named after their attacks, so their strategy names the row."""
    first = row[0]
    one_base = len({variant.base for variant in row}) == 1
    others = {key: value for key, value in first.swept.items() if not key.startswith(("poison", "partition"))}
    name = first.title if one_base else first.settings["strategy"]["kind"].rpartition("/")[2]
    return f"{name}, {place_name(others)}" if others else name


def _told_apart(rows: list[Defence]) -> list[Defence]:
    uses = Counter((row.name, row.hostile) for row in rows)
    return [
        replace(row, name=f"{row.name}, as in {next(iter(row.under.values())).label}")
        if uses[row.name, row.hostile] > 1
        else row
        for row in rows
    ]
