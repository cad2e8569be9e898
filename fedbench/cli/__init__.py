"""The command line: arguments and messages, no logic. Each command imports what it needs, to start fast."""

import errno
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fedbench.core.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Words = Annotated[
    list[str] | None,
    Argument(metavar="[STUDY|FILE.yaml] [key=value ...]", help="A study (default: compare), and changes to it."),
]
DataPath = Annotated[
    Path | None,
    Option("--data", help="A file, a folder of files, or a root of data sets. Default: synthetic."),
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds each row's class.")]
Normal = Annotated[str | None, Option(metavar="CLASS,...", help="The classes that are no attack.")]
Only = Annotated[str | None, Option(metavar="VARIANT,...", help="Run just these variants.")]
Out = Annotated[Path | None, Option(help="The results folder. Default: results/STUDY/DATA.")]
Jobs = Annotated[int | None, Option(help="Trainings at once. Default: one for each core.")]
Fresh = Annotated[bool, Option("--fresh", help="Take no training from the cache.")]
NoTrack = Annotated[bool, Option("--no-track", help="Log nothing to MLflow.")]


@app.callback()
def overview() -> None:
    """What federated intrusion detection loses against central training, and what wins it back."""


@app.command()
def run(
    words: Words = None,
    data: DataPath = None,
    label: Label = None,
    normal: Normal = None,
    only: Only = None,
    out: Out = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    no_track: NoTrack = False,
) -> None:
    """Run a study and print its comparison."""
    from fedbench.cli import display
    from fedbench.runs import execute

    with display.progress() as progress:
        results = execute.run(
            *study_and_overrides(words or []),
            data=data,
            label=label,
            normal=listed(normal) or None,
            only=listed(only),
            out=out,
            jobs=jobs,
            fresh=fresh,
            track=not no_track,
            progress=progress,
        )
    display.show_results(results)
    raise typer.Exit(1 if results.failures else 0)


@app.command("data")
def data_sets(
    data: Annotated[Path, Option("--data", help="A root with one folder for each data set.")] = Path("data/raw"),
) -> None:
    """List the known data sets: found or not, source, licence and checksums."""
    from fedbench.cli import display
    from fedbench.data.catalogue import holdings

    display.show_holdings(holdings(data))


def study_and_overrides(words: list[str]) -> tuple[str, list[str]]:
    if words and ("=" not in words[0] or Path(words[0]).is_file()):
        return words[0], words[1:]
    return "compare", words


def listed(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def main() -> None:
    try:
        app(prog_name="fedbench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = " Free some disk space and run it again: finished trainings are kept." if full else ""
        print(f"Error: {error}.{advice}", file=sys.stderr)
        sys.exit(1)
