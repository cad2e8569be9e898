"""Replacing a results folder's files, so that a failure leaves the earlier ones whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from fedbench.core.errors import InputError
from fedbench.core.files import LOCK
from fedbench.results.format import MANIFEST, read_json

MARKER, STAGING = ".fedbench-results", ".staging"
TABLES = ("results", "rounds", "timings", "claims", "thresholds")
OUTPUTS = ("runs", *(f"{name}.csv" for name in TABLES), "summary.json", "tables", "figures", "report.html")


def check_ours(out: Path) -> None:
    """Refuse to write among files that fedbench did not make."""
    if out.is_dir() and (out / MANIFEST).exists():
        try:
            read_json(out / MANIFEST)
        except InputError as error:
            raise InputError(f"{error} Give --out a new or empty folder.") from None
    elif out.exists() and not (out / MARKER).exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"'{out}' exists and fedbench did not make it. Give --out a new or empty folder.")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A folder to write in, whose entries replace the outputs in `out` once all are complete.

    Anything else in `out` stays. A second command with the same `out` waits its turn.
    """
    check_ours(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / MARKER).touch()
    except (NotADirectoryError, PermissionError, FileExistsError) as error:
        raise InputError(f"Cannot write to '{out}': {error.strerror}. Give --out another folder.") from None
    with FileLock(out / LOCK):
        staging = out / STAGING
        shutil.rmtree(staging, ignore_errors=True)
        (new := staging / "new").mkdir(parents=True)
        try:
            yield new
            # The manifest goes first and comes back last, so that a mix of old and new never opens as results.
            for name in (MANIFEST, *OUTPUTS):
                if (out / name).exists():
                    (out / name).rename(staging / name)
            for path in sorted(new.iterdir(), key=lambda path: path.name == MANIFEST):
                path.replace(out / path.name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
