"""The one way in to NVIDIA FLARE, which is an extra and slow to import."""

import logging
from functools import cache
from importlib.util import find_spec

from fedbench.core.extras import not_installed

_CELL = "fedbench.consortium.cell"  # FLARE names a cell's logger after its class, which is ours


def require_flare() -> None:
    """Call this before importing anything of FLARE's."""
    if find_spec("nvflare") is None:
        raise not_installed("A consortium needs NVIDIA FLARE", "nvflare==2.9.0")
    _quieten()


@cache
def _quieten() -> None:
    # Python prints a record that no handler takes, and the two libraries under FLARE log every broken connection.
    for name in ("nvflare", _CELL, "aiohttp", "asyncio"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    for name in ("nvflare", _CELL):
        logging.getLogger(name).propagate = False
