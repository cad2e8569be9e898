"""Federated against central intrusion detection, on your data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fedbench.federation.clients import Client
    from fedbench.federation.compression import Compressor
    from fedbench.federation.poison.attack import Attack
    from fedbench.federation.server import Server
    from fedbench.federation.strategies import Strategy, Update
    from fedbench.partition import Partitioner
    from fedbench.results.model import load_model
    from fedbench.results.results import Results
    from fedbench.runs.api import run
    from fedbench.study.study import Study

__all__ = [
    "Attack",
    "Client",
    "Compressor",
    "Partitioner",
    "Results",
    "Server",
    "Strategy",
    "Study",
    "Update",
    "load_model",
    "run",
]

# Imported on first use, so that `fedbench --help` loads no numerical library.
_HOMES = {
    "Attack": "federation.poison.attack",
    "Client": "federation.clients",
    "Compressor": "federation.compression",
    "Partitioner": "partition",
    "Results": "results.results",
    "Server": "federation.server",
    "Strategy": "federation.strategies",
    "Study": "study.study",
    "Update": "federation.strategies",
    "load_model": "results.model",
    "run": "runs.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fedbench' has no attribute '{name}'")
    return getattr(import_module(f"fedbench.{_HOMES[name]}"), name)
