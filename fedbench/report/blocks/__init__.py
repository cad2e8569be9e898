"""The kinds of block. Importing a module registers its own."""

from fedbench.report.blocks import classes, clients, curves, data, opening, paper, tables
from fedbench.report.blocks.registry import build

__all__ = ["build", "classes", "clients", "curves", "data", "opening", "paper", "tables"]
