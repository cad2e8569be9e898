"""Writing files so that a failure leaves the earlier ones whole."""

import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from filelock import FileLock

from fedbench.core.errors import InputError

FORMAT = 1  # of everything that fedbench stores
MANIFEST = "study.json"
MARKER, STAGING, LOCK = ".fedbench-results", ".staging", ".lock"
TABLES = ("results", "rounds", "timings", "claims", "thresholds")
OUTPUTS = (
    "runs",
    *(f"{name}.csv" for name in TABLES),
    "summary.json",
    "tables",
    "figures",
    "report.html",
)


def project_root() -> Path:
    """Where the cache and the tracking store live. In a DVC experiment, that is the real checkout."""
    return Path(os.environ.get("DVC_ROOT") or ".").resolve()


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, values: Any) -> None:
    text = json.dumps(_without_nan(values), indent=1, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def read_json(path: Path) -> dict[str, Any]:
    """A file that fedbench wrote, in a format that this version knows."""
    try:
        values: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        newer = values["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"'{path}' is missing, damaged, or was not written by fedbench.") from None
    if newer:
        raise InputError(f"'{path}' has format {values['format']}, from a newer fedbench. Upgrade to open it.")
    return values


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
