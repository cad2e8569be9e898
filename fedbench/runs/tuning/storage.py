"""`optuna.db`, which keeps every search of one results folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL

from fedbench.core.errors import InputError

STORE = "optuna.db"


@contextmanager
def opening(folder: Path) -> Iterator[str]:
    """The store's address, for a block that opens it. A damaged store is named, and left for its owner to mend."""
    path = folder / STORE
    try:
        _check_pages(path)
        yield URL.create("sqlite", database=str(path.resolve())).render_as_string()
    except Exception as error:  # SQLite, SQLAlchemy, Alembic and Optuna each raise their own
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"The tuning store '{path}' is damaged or cannot be opened: {reason}. Restore it from a copy, or move it "
            "away to search again. Trials that ran to their end then come from the cache."
        ) from None


def _check_pages(path: Path) -> None:
    """Optuna would write to a damaged file for as long as it met only sound pages."""
    with closing(sqlite3.connect(path)) as db:
        if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it fails SQLite's integrity check")
