"""Whether a model fits in memory. Linux kills a process that takes too much without a word, so we ask first."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from fedbench.core.errors import InputError

FEWER_CLASSES = "or set data.task=binary."
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """The least of the machine's bytes, its container's, and what `ulimit -v` leaves this process."""
    if sys.platform == "win32":  # which raises a MemoryError instead
        return float("inf")
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES")]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            limits.append(int(Path(path).read_text()))
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        with suppress(OSError):
            address_space -= page * int(Path("/proc/self/statm").read_text().split()[0])
        limits.append(address_space)
    return min(limits)


def fits(size: float) -> bool:
    return size <= memory_limit()


def check_fits(size: float, advice: str) -> None:
    if not fits(size):
        raise InputError(
            f"The model needs about {size / 1e9:,.1f} GB of memory, and there are {memory_limit() / 1e9:,.1f} GB. "
            f"{advice}"
        )


def out_of_memory(error: MemoryError, advice: str) -> str:
    """The message for what was not foreseen. NumPy's own says how much it asked for."""
    asked = f" ({error})" if str(error) else ""
    return f"Out of memory{asked}. {advice}"
