"""`fedbench predict`: its ends, which are files or pipes, and its messages."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.cli.sources import listed
from fedbench.core.classes import Classes
from fedbench.core.errors import InputError
from fedbench.data.reading.stream import Stream
from fedbench.results.model import load_model
from fedbench.results.output import (
    STANDARD_OUTPUT,
    Write,
    check_holds_nothing,
    check_not_input,
    pipe_writer,
    table_writer,
)
from fedbench.study.files import read_overrides

STANDARD_INPUT = "-"


def predict_rows(
    run: Path, file: str, out: str, changes: list[str], client: str | None, keep: str | None, explain: int
) -> None:
    data = _data_keys(changes)
    if out.startswith("-.") and out not in STANDARD_OUTPUT:
        raise InputError(f"--out is '{out}'. Standard output takes {', '.join(STANDARD_OUTPUT)}, or name a file.")
    source = _standard_input(out) if file == STANDARD_INPUT else Path(file)
    if isinstance(source, Path) and out not in STANDARD_OUTPUT:
        check_not_input(Path(out), source)
    scoring = load_model(run)._scoring(source, client, data, listed(keep), explain)
    writer: AbstractContextManager[Write]
    if out in STANDARD_OUTPUT:
        writer = pipe_writer(sys.stdout.buffer, out, lambda: scoring.rows.is_json)
    else:
        writer = table_writer(Path(out), in_place=isinstance(source, Stream))
    try:
        with _closing_on_sigterm(), writer as write:
            rows, alarms = _written(scoring.tables(), write, scoring.detector.classes)
    except BrokenPipeError:  # the reader has had enough, as `head` has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        return
    say = partial(print, file=sys.stderr if out in STANDARD_OUTPUT else sys.stdout)
    say(f"Scored {_counted(rows, 'row')} into {'standard output' if out in STANDARD_OUTPUT else Path(out)}")
    if isinstance(source, Stream) and source.skipped:
        say(f"Skipped {_counted(source.skipped, 'bad line')}")
    if scoring.detector.classes.normal:
        say(f"{_counted(alarms, 'alarm')} ({alarms / rows:.1%})")
    else:
        say("No alarms are counted, since the model has no normal class.")


@contextmanager
def _closing_on_sigterm() -> Iterator[None]:
    """That is how a service is stopped, and Parquet or a compressed file is lost without its end."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _data_keys(changes: list[str]) -> dict[str, Any]:
    keys = read_overrides(changes)
    data: dict[str, Any] = keys.pop("data", {})
    if keys:
        raise InputError(f"predict takes only keys that say how to read, such as data.decimal, not '{min(keys)}'.")
    return data


def _standard_input(out: str) -> Stream:
    if sys.stdin is None:
        raise InputError("Standard input is closed. Pipe the rows in, or name a file in place of '-'.")
    descriptor = sys.stdin.fileno()
    if out not in STANDARD_OUTPUT:
        check_not_input(Path(out), descriptor)
        check_holds_nothing(Path(out))
    # Not through `sys.stdin`, whose lock a waiting thread would still hold when Python exits.
    return Stream("standard input", partial(os.read, descriptor), partial(print, file=sys.stderr, flush=True))


def _written(tables: Iterable[pd.DataFrame], write: Write, classes: Classes) -> tuple[int, int]:
    """How many rows there were, and how many are called an attack."""
    rows = alarms = 0
    for table in tables:
        write(table)
        rows += len(table)
        alarms += int(table["predicted"].isin(classes.names[classes.normal :]).sum())
    return rows, alarms


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"
