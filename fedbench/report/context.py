"""A results folder, as the blocks of a report ask about it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats
from fedbench.evaluation.decision import Decision
from fedbench.evaluation.table import METRICS, find_metric
from fedbench.report.measures import by_seed, in_unit, mean_and_sd
from fedbench.report.papers import Paper, Published
from fedbench.report.parts import Number
from fedbench.report.places import Place, place_name, places, swept_values
from fedbench.report.rare import rested_on, scarce_classes
from fedbench.results.results import Results
from fedbench.results.stored import read_fold_tables, read_run_table, read_thresholds, run_path

Role = Literal["trivial", "pooled", "federated", "alone"]
TRAINED: tuple[Role, ...] = ("pooled", "federated", "alone")
USUAL_COLUMNS = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "false_alarm_rate", "miss_rate", "ece")


@dataclass(frozen=True)
class Variant:
    name: str
    settings: dict[str, Any]
    facts: dict[str, Any]  # what its method said of itself
    card: dict[str, Any]
    classes: list[str]
    seeds: list[int]  # those that finished
    normal: list[str]  # the classes that are no attack
    base: str  # the name that it was written under, before any sweep
    title: str  # its base's, or else that name
    label: str  # what a reader sees: its title with any swept values, or else its name
    swept: Place  # the values that a sweep gave it
    place: Place  # those, and any that it fixes itself among the swept conditions

    @cached_property
    def test_rows(self) -> str:
        """Equal for variants that were scored on the same rows and classes."""
        card, data = self.card, self.settings["data"]
        counts = sorted(card["classes_after"].items())
        return repr((card["digest"], self.classes, counts, data["split"], data["split_seed"], data["test"]))

    def shares_place(self, other: "Variant") -> bool:
        """Whether they agree on every swept key that both have."""
        return all(other.place.get(key, value) == value for key, value in self.place.items())

    def is_like(self, other: "Variant") -> bool:
        """Whether a difference between their scores is their methods' doing."""
        return self.test_rows == other.test_rows and self.shares_place(other)

    @property
    def role(self) -> Role:
        """Its place in a comparison: the trivial baseline, a central model, federated, or each client alone."""
        if self.facts["trivial"]:
            return "trivial"
        if self.facts["pooled"]:
            return "pooled"
        return "federated" if self.facts["federated"] else "alone"

    @property
    def model_per_site(self) -> bool:
        """If so, a simulation's `all` scope is the mean over the sites' models. It may be federated or not."""
        return bool(self.facts["model_per_site"])

    def reads(self, key: str) -> bool:
        """Whether training reads that section or dotted key."""
        return key in self.facts["reads"] or key.partition(".")[0] in self.facts["reads"]

    def kind(self, section: str) -> str:
        """`none` if training does not read that section, as in results from before it existed."""
        return str(self.settings[section]["kind"]) if self.reads(section) else "none"

    @property
    def attacked(self) -> bool:
        return self.kind("poison") != "none" and self.settings["poison"]["clients"] > 0

    @property
    def decides(self) -> bool:
        """Whether it fits a calibrator or a threshold after training."""
        return Decision(**self.settings["decision"]).is_fitted

    @property
    def budget(self) -> float | None:
        budget: float | None = self.settings["decision"]["false_alarm_budget"]
        return budget

    @property
    def holds_sites_out(self) -> bool:
        return bool(self.settings["data"]["split"] == "site")

    @property
    def kind_of_model(self) -> str:
        return str(self.settings["model"]["kind"])

    def apart_from(self, section: str) -> str:
        """Equal for variants that differ only in that section, or in `label_check`, which changes no score."""
        return repr(self.settings | {section: None, "label_check": None})


class Report:
    def __init__(self, results: Results) -> None:
        self.results, self.manifest = results, results.manifest
        self.seeds: list[int] = self.manifest["seeds"]
        failed = {(failure["variant"], failure["seed"]) for failure in results.failures}
        swept, bases = swept_values(results), dict(zip(results.sweep["variant"], results.sweep["base"], strict=True))
        placed, (titles, labels) = places(self.manifest["variants"], swept), _names(results.titles, bases, swept)
        self.variants = {
            name: Variant(
                name,
                described["settings"],
                described["facts"],
                described["data"],
                described["classes"]["names"],
                [seed for seed in self.seeds if (name, seed) not in failed],
                described["classes"]["names"][: described["classes"]["normal"]],
                bases.get(name, name),
                titles[name],
                labels[name],
                swept[name],
                placed[name],
            )
            for name, described in self.manifest["variants"].items()
        }
        self.synthetic = any(variant.card["synthetic"] for variant in self.variants.values())
        self.paper = Paper.load(**self.manifest["paper"]) if self.manifest["paper"] else None
        self.drawn: set[tuple[str, str]] = set()  # kind of figure and variant, so that none comes twice
        self._values = by_seed(results)

    @property
    def data_name(self) -> str:
        if "dataset" in self.manifest:  # the study's own name for one of its `datasets`
            return self.results.data_name
        cards = (variant.card for variant in self.variants.values())
        return ", ".join(dict.fromkeys(marked(card, _sources(card)) for card in cards))

    @property
    def is_real(self) -> bool:
        """Whether the sites ran over a network. No file then has single rows, and no model met another site's."""
        return bool(self.manifest.get("consortium"))

    def on_all_rows(self, variant: Variant) -> bool:
        """Whether its `all` scope has each site's own model scored on every site's rows."""
        return variant.model_per_site and not self.is_real

    @property
    def lacks_runs(self) -> bool:
        """Whether the runs' own folders were removed, as before a folder is shared."""
        folders = [self.run_path(variant.name, seed) for variant in self.select() for seed in variant.seeds]
        return bool(folders) and not any(folder.is_dir() for folder in folders)

    @cached_property
    def columns(self) -> list[str]:
        """The metrics of the main table: the study's choice, or else the usual ones and any other headline."""
        held = set(self.results.metrics["metric"].unique())
        headlines = [name for name, metric in METRICS.items() if metric.headline and name in held]
        return list(self.manifest["report"]["columns"] or dict.fromkeys([*USUAL_COLUMNS, *headlines]))

    @property
    def main_metric(self) -> str:
        """What a sweep, the tests and the ranks are summed up by: the first chosen column that has a direction."""
        return next((name for name in self.manifest["report"]["columns"] if find_metric(name).better), "macro_f1")

    def label(self, variant: str) -> str:
        """A variant that was not run goes by its name."""
        return self.variants[variant].label if variant in self.variants else variant

    def select(self, names: Sequence[str] | None = None, roles: Sequence[Role] = ()) -> list[Variant]:
        """Of the named variants, or of all, those that have results."""
        chosen = (self.variants.get(name) for name in (self.variants if names is None else names))
        return [variant for variant in chosen if variant and variant.seeds and (not roles or variant.role in roles)]

    def values(self, variant: str, metric: str, scope: str = "all") -> Floats:
        """One for each seed, NaN where there is none."""
        found = self._values.get((variant, scope, metric))
        return np.full(len(self.seeds), np.nan) if found is None else found

    def has(self, metric: str) -> bool:
        """Whether any variant has a value for it, on all rows."""
        return any(not np.isnan(self.values(name, metric)).all() for name in self.variants)

    def number(self, variant: str, metric: str, scope: str = "all") -> Number:
        number = in_unit(metric, *mean_and_sd(self.values(variant, metric, scope)))
        return replace(number, rare=self.rare(variant, metric, scope))

    def change(self, new: str, old: str, metric: str, scope: str = "all") -> Floats:
        """Seed by seed. NaN throughout if they read different data."""
        if len({variant.card["digest"] for variant in self.select([new, old])}) > 1:
            return np.full(len(self.seeds), np.nan)
        return self.values(new, metric, scope) - self.values(old, metric, scope)

    def rare(self, variant: str, metric: str, scope: str = "all") -> tuple[str, ...]:
        """The classes with few test rows that the score rests on."""
        if not (scarce := self._scarce.get(variant)):
            return ()
        return tuple(name for name in rested_on(self.variants[variant].classes, metric, scope) if name in scarce)

    @cached_property
    def _scarce(self) -> dict[str, set[str]]:
        return scarce_classes(self.results.metrics)

    def ranked(self, *roles: Role) -> list[Variant]:
        """Best first, by mean macro-F1: accuracy would hide the rare attacks."""
        return sorted(self.select(roles=roles), key=lambda v: -np.nan_to_num(self.number(v.name, "macro_f1").mean))

    def centrals(self, variants: Sequence[Variant]) -> list[Variant]:
        """The central models that are like all of these variants, best first."""
        return [central for central in self.ranked("pooled") if all(map(central.is_like, variants))]

    def commonest(self, variant: Variant, most: int) -> list[str]:
        """At most so many of its classes, in their usual order."""
        by_rows = sorted(variant.classes, key=lambda name: -self.number(variant.name, "rows", f"class:{name}").mean)
        return [name for name in variant.classes if name in by_rows[:most]]

    def published(self, table: int | None) -> Published:
        return self.paper.tables.get(table, {}) if self.paper and table else {}

    def clients(self, variant: str) -> list[str]:
        """The scope of each of its clients."""
        return self.scopes(variant, ["client:"])

    def flagged(self, variant: Variant, metric: str, value: float = 1) -> dict[int, list[str]]:
        """For each seed, the names of the clients at which the metric has that value."""
        own = {scope_name(scope): self.values(variant.name, metric, scope) for scope in self.clients(variant.name)}
        return {seed: [name for name in own if own[name][k] == value] for k, seed in enumerate(self.seeds)}

    def scopes(self, variant: str, wanted: Iterable[str]) -> list[str]:
        """Those of the wanted scopes that it has. One that ends in a colon stands for all of its kind."""
        held = self._scopes.get(variant, ())
        return [s for want in wanted for s in held if (s.startswith(want) if want.endswith(":") else s == want)]

    def history(self, variant: str, metric: str, scope: str = "all") -> pd.DataFrame:
        """Rounds by seeds, on test rows or of the training itself. Empty if it was not recorded."""
        rows = self._history.get((variant, scope, metric))
        if rows is None:
            return pd.DataFrame()
        return self.results.rounds.iloc[rows].pivot(index="round", columns="seed", values="value")

    @cached_property
    def _history(self) -> dict[Any, Any]:
        rounds = self.results.rounds
        kept = np.flatnonzero(rounds["part"] != "validation")
        places = rounds.iloc[kept].groupby(["variant", "scope", "metric"]).indices
        return {key: kept[rows] for key, rows in places.items()}

    @cached_property
    def _scopes(self) -> dict[str, Sequence[str]]:
        return dict(self.results.metrics.groupby("variant")["scope"].unique())

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """`thresholds.csv`, or no rows. The trivial baseline gives every row one score, so its own are left out."""
        found = read_thresholds(self.results.folder)
        return found[found["variant"].isin([variant.name for variant in self.select(roles=TRAINED)])]

    def predictions(self, variant: str, seed: int, columns: Sequence[str]) -> pd.DataFrame:
        return read_run_table(self.run_path(variant, seed), "predictions", columns)

    def run_path(self, variant: str, seed: int) -> Path:
        return run_path(self.results.folder, variant, seed)

    def run_tables(self, variant: Variant, name: str) -> list[pd.DataFrame]:
        """That table of each of its runs that has one. Each site held out makes a run of its own."""
        return [table for seed in variant.seeds for table in read_fold_tables(self.run_path(variant.name, seed), name)]


def _names(
    given: dict[str, str], bases: dict[str, str], swept: dict[str, Place]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each variant's title and label. Where two bases have one title, each gets its name too."""
    base_of = {name: bases.get(name, name) for name in given}
    titled = {name: title for name, title in given.items() if title not in (name, base_of[name])}
    titles = base_of | titled
    owners = Counter(title for title, _ in {(titles[name], base_of[name]) for name in given})
    titles |= {name: f"{title} ({base_of[name]})" for name, title in titled.items() if owners[title] > 1}
    labels = {name: name for name in given}
    labels |= {name: f"{titles[name]}, {place_name(swept[name])}" if swept[name] else titles[name] for name in titled}
    return titles, labels


def marked(card: dict[str, Any], name: str) -> str:
    """A name for the card's data that says whether it is synthetic."""
    return f"synthetic {name}" if card["synthetic"] else name


def _sources(card: dict[str, Any]) -> str:
    """With sites, the card is named after the folder that holds their data sets, which says little."""
    present = (Path(site["source"]).name for site in card["sites"] if site["status"] != "absent")
    return " + ".join(dict.fromkeys(present)) or str(card["name"])


def scope_name(scope: str) -> str:
    return "Overall" if scope == "all" else scope.partition(":")[2]
