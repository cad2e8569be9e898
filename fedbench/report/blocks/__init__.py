"""The kinds of block. Importing a module registers its own."""

from fedbench.report.blocks import (
    attribution,
    classes,
    clients,
    curves,
    data,
    opening,
    paper,
    rounds,
    routing,
    scopes,
    scores,
    sites,
    tables,
)
from fedbench.report.blocks.registry import build

__all__ = [
    "attribution",
    "build",
    "classes",
    "clients",
    "curves",
    "data",
    "opening",
    "paper",
    "rounds",
    "routing",
    "scopes",
    "scores",
    "sites",
    "tables",
]
