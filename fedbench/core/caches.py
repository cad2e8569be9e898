"""Where finished trainings and compiled code are kept."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from fedbench.core.files import project_root


def cache_folder() -> Path:
    return Path(os.environ.get("FEDBENCH_CACHE") or project_root() / ".fedbench" / "cache")


def keep_compiled(dispatcher: Any) -> None:
    """Cache a numba function where numba would, or else with the trainings, or else not at all.

    numba tries $NUMBA_CACHE_DIR, the package's folder and the home folder, and raises if it can write to none.
    """
    from numba import config

    usual = config.CACHE_DIR
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        config.CACHE_DIR = str(cache_folder().resolve() / "compiled")
        with suppress(RuntimeError):
            dispatcher.enable_caching()
    finally:
        config.CACHE_DIR = usual
