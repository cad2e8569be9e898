"""Writing files so that a failure leaves the earlier ones whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from filelock import FileLock

LOCK = ".lock"


def project_root() -> Path:
    """Where the cache and the tracking store live. In a DVC experiment, that is the real checkout."""
    return Path(os.environ.get("DVC_ROOT") or ".").resolve()


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and (error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error))


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder. Those that killed commands left are removed: nobody holds their locks."""
    parent.mkdir(parents=True, exist_ok=True)
    for stale in parent.glob("scratch-*/in-use"):
        with suppress(OSError), FileLock(stale.with_name(LOCK), timeout=0):
            shutil.rmtree(stale.parent, ignore_errors=True)
    with TemporaryDirectory(prefix="scratch-", dir=parent.resolve()) as name, FileLock(Path(name) / LOCK):
        (Path(name) / "in-use").touch()
        yield Path(name)
