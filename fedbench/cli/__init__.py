"""The command line: arguments and messages, no logic. Each command imports what it needs, to start fast."""

import errno
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fedbench.core.errors import InputError

if TYPE_CHECKING:
    from fedbench.study.study import Study

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Words = Annotated[
    list[str] | None,
    Argument(metavar="[STUDY|FILE.yaml] [key=value ...]", help="A study (default: compare), and changes to it."),
]
DataPath = Annotated[
    Path | None, Option("--data", help="A file, a folder of files, or a root of data sets. Default: synthetic.")
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds each row's class.")]
Normal = Annotated[str | None, Option(metavar="CLASS,...", help="The classes that are no attack.")]
Only = Annotated[str | None, Option(metavar="VARIANT,...", help="Use just these variants.")]
Out = Annotated[Path | None, Option(help="The results folder. Default: results/STUDY/DATA.")]
Jobs = Annotated[int | None, Option(help="Trainings at once. Default: one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")]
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
    scheduler: Scheduler = None,
    fresh: Fresh = False,
    no_track: NoTrack = False,
) -> None:
    """Run a study and print its comparison."""
    from fedbench.cli import display
    from fedbench.runs.execute import Options, run_study

    study = _study(words or [], label, normal, only)
    with display.progress() as progress:
        results = run_study(study, Options(data, out, jobs, scheduler, fresh, not no_track, progress))
    display.show_results(results)
    raise typer.Exit(1 if results.failures else 0)


@app.command()
def tune(
    words: Words = None,
    data: DataPath = None,
    label: Label = None,
    normal: Normal = None,
    only: Only = None,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    fresh: Fresh = False,
    no_track: NoTrack = False,
    trials: Annotated[int | None, Option(help="Trials in all, with those already run. Default: 30.")] = None,
) -> None:
    """Search a variant's settings and thresholds, and compare it with the central baselines."""
    from fedbench.cli import display
    from fedbench.runs.execute import Options
    from fedbench.runs.tuning import tune

    study = _study(words or [], label, normal, only)
    with display.progress() as progress:
        results = tune.tune(study, Options(data, out, jobs, scheduler, fresh, not no_track, progress), trials)
    display.show_results(results)
    raise typer.Exit(1 if results.failures else 0)


@app.command()
def audit(
    path: Annotated[Path, Argument(help="A file, or a folder of files.")],
    changes: Annotated[list[str] | None, Argument(metavar="[data.key=value ...]")] = None,
    label: Label = None,
    normal: Normal = None,
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Is this data fit to benchmark on? Balance, duplicates, conflicting labels and leaks."""
    from fedbench.cli import findings
    from fedbench.data import audit, sources
    from fedbench.study.study import load_study

    settings = load_study({}, changes or [], label, _listed(normal) or None, ()).variants["default"].data
    findings.show_audit(audit.audit(sources.locate(path, settings.source, Path()), settings), as_json)


@app.command()
def predict(
    run_dir: Annotated[Path, Argument(help="A run's folder: RESULTS/runs/VARIANT/SEED.")],
    file: Annotated[Path, Argument(help="Raw rows, with the columns that the model was trained on.")],
    out: Annotated[Path, Option(help="The file to write: .csv, .tsv or .parquet.")],
    changes: Annotated[list[str] | None, Argument(metavar="[data.key=value ...]", help="How to read the file.")] = None,
    client: Annotated[str | None, Option(help="Use this client's model, calibrator and threshold.")] = None,
) -> None:
    """Score raw rows with a trained model."""
    from fedbench.results.model import predict_file
    from fedbench.study.files import read_overrides

    keys = read_overrides(changes or [])
    data = keys.pop("data", {})
    if keys:
        raise InputError(f"predict takes only keys that say how to read, such as data.decimal, not '{min(keys)}'.")
    rows, alarms = predict_file(run_dir, file, out, client, data)
    print(f"Scored {rows:,} {'row' if rows == 1 else 'rows'} into {out}")
    if alarms is None:
        print("No alarms are counted, since the model has no normal class.")
    else:
        print(f"{alarms:,} {'alarm' if alarms == 1 else 'alarms'} ({alarms / rows:.1%})")


@app.command("data")
def data_sets(
    data: Annotated[Path, Option("--data", help="A root with one folder for each data set.")] = Path("data/raw"),
) -> None:
    """List the known data sets: found or not, source, licence and checksums."""
    from fedbench.cli import findings
    from fedbench.data.catalogue import holdings

    findings.show_holdings(holdings(data))


def _study(words: list[str], label: str | None, normal: str | None, only: str | None) -> "Study":
    from fedbench.study.study import load_study

    named = bool(words) and ("=" not in words[0] or words[0].endswith((".yaml", ".yml")))
    return load_study(words[0] if named else "compare", words[named:], label, _listed(normal) or None, _listed(only))


def _listed(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a terminal that cannot show a name must not lose the message
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        app(prog_name="fedbench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError as error:
        from fedbench.models.memory import out_of_memory

        print(f"Error: {out_of_memory(error, 'Use a smaller model, or sample with data.max_rows.')}", file=sys.stderr)
        sys.exit(1)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
        advice = " The disk is full. Free some space and run it again: finished trainings are kept." if full else ""
        print(f"Error: {error}.{advice}", file=sys.stderr)
        sys.exit(1)
