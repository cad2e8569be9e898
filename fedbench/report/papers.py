"""What the package knows of a paper: its blocks, and the values that it published."""

import csv
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Self

from ruamel.yaml import YAML

from fedbench.evaluation.metrics import NAN
from fedbench.report.measures import ValueKey

BlockList = list[dict[str, Any]]  # each entry has a block's `kind` and its keys
Published = dict[ValueKey, tuple[float, float]]  # the mean and the standard deviation


def _read(name: str) -> str:
    return files("fedbench").joinpath("studies", "papers", name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Paper:
    citation: str
    limits: list[str]  # where it cannot be followed
    blocks: BlockList
    comparable: bool
    departures: list[str]
    tables: dict[int, Published]  # empty unless comparable, so that no block can show a value out of place
    sources: dict[str, str] = field(default_factory=dict)  # the data set that it used at each site

    @classmethod
    def load(cls, name: str, comparable: bool, departures: list[str]) -> Self:
        described = YAML(typ="safe").load(_read(f"{name}.yaml"))
        tables = _published(name) if comparable else {}
        return cls(**described, comparable=comparable, departures=departures, tables=tables)


def _published(name: str) -> dict[int, Published]:
    tables: dict[int, Published] = {}
    for row in csv.DictReader(_read(f"{name}.csv").splitlines()):
        key = row["variant"], row["scope"], row["metric"]
        tables.setdefault(int(row["table"]), {})[key] = float(row["value"]), float(row["sd"] or "nan")
    return tables


def theirs(paper: Published, variant: str, scope: str, metric: str) -> float:
    """The published mean, or NaN."""
    return paper.get((variant, scope, metric), (NAN, NAN))[0]
