"""The command line: arguments and messages, no logic. Each command imports what it needs, to start fast."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fedbench.core.errors import InputError, ReportError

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
Jobs = Annotated[int | None, Option(help="Cores to use, and the most trainings at once. Default: all cores.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")]
Fresh = Annotated[bool, Option("--fresh", help="Take no training from the cache.")]
NoTrack = Annotated[bool, Option("--no-track", help="Log nothing to MLflow.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fedbench {version('fedbench-ids')}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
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
    add: Annotated[bool, Option("--add", help="Merge these variants into the results in the folder.")] = False,
    consortium: Annotated[
        Path | None, Option(metavar="KIT", help="Coordinate real sites, which keep their rows.")
    ] = None,
) -> None:
    """Run a study and print its comparison. Given a results folder, run its study again and compare."""
    from fedbench.cli import display, progress, sources
    from fedbench.results.rerun import Original, as_rerun
    from fedbench.runs.datasets import run_datasets
    from fedbench.runs.execute import Options, run_study

    if consortium:
        from fedbench.cli.consortium import coordinate

        unused = {"--data": data, "--label": label, "--normal": normal, "--scheduler": scheduler, "--add": add}
        options = Options(out=out, fresh=fresh, track=not no_track)
        raise typer.Exit(coordinate(consortium, words or [], only, options, unused))
    study, stored = sources.study_or_results(words or [], label, normal, only, data)
    originals = {name: Original(results) for name, results in stored.items()}
    if stored and not add:  # from the cache it would check nothing, and in the same folder it would replace it
        fresh, study = True, study if out else as_rerun(study)
    with progress.showing_progress() as bar:
        options = Options(data, out, jobs, scheduler, fresh, not no_track, bar, add)
        if study.datasets:
            collection = run_datasets(study, options)
            finished = {name: results for name, results in collection.sets.items() if results.trainings}
        else:
            collection, finished = None, {sources.ONLY_ONE: run_study(study, options)}
    for name, results in finished.items():
        match = originals[name].compare(results) if name in originals else None
        display.show_results(results, bar.has_report or (results.folder / "report.html").exists(), match)
        if collection:
            print()
    if collection:
        display.show_overview(collection)
    raise typer.Exit(1 if any(results.failures for results in finished.values()) or not bar.has_report else 0)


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
    trials: Annotated[int | None, Option(help="Trials in all, with those already run. Default: the study's.")] = None,
) -> None:
    """Search a variant's settings and thresholds, and compare it with the central baselines.

    With tune.spaces, as in the benchmark study, search each of several variants with the same number of trials.
    """
    from fedbench.cli import display, progress, sources
    from fedbench.runs.execute import Options
    from fedbench.runs.tuning import tune

    study = sources.study(words or [], label, normal, only)
    with progress.showing_progress() as bar:
        results = tune.tune(study, Options(data, out, jobs, scheduler, fresh, not no_track, bar), trials)
    display.show_results(results, bar.has_report)
    raise typer.Exit(1 if results.failures or not bar.has_report else 0)


@app.command()
def report(folder: Annotated[Path, Argument(metavar="RESULTS_DIR", help="What a run or a search wrote.")]) -> None:
    """Draw a results folder's report again, without training."""
    from fedbench.report.answer import answer_from
    from fedbench.report.context import Report
    from fedbench.report.site_lines import site_lines
    from fedbench.results.folder import settle
    from fedbench.results.format import is_index
    from fedbench.runs.overview import overall_answer
    from fedbench.runs.redraw import redraw, redraw_datasets

    settle(folder)
    if is_index(folder):
        lines = [overall_answer(redraw_datasets(folder))]
    else:
        drawn = Report(redraw(folder))
        lines = [*site_lines(drawn), answer_from(drawn)]
    print(*lines, f"Report: {folder / 'report.html'}", sep="\n")


@app.command()
def studies() -> None:
    """List the built-in studies."""
    from fedbench.study.files import built_in_studies, read_study

    for name, path in built_in_studies().items():
        print(f"{name:<12} {read_study(path)['title']}")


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
    from fedbench.cli.sources import listed
    from fedbench.data import audit, sources
    from fedbench.study.study import load_study

    study = load_study({}, changes or [], label, listed(normal) or None, ())
    if study.sweep or study.datasets:
        raise InputError("audit looks at one table in one way, so it takes neither `sweep` nor `datasets`.")
    settings = next(iter(study.variants.values())).data
    findings.show_audit(audit.audit(sources.locate(path, settings.source, Path()), settings), as_json)


@app.command()
def predict(
    run_dir: Annotated[Path, Argument(help="A run's folder: RESULTS/runs/VARIANT/SEED.")],
    file: Annotated[str, Argument(help="Raw rows with the model's columns, or - for standard input.")],
    out: Annotated[
        str, Option(metavar="FILE|-", help="A .csv, .tsv, .jsonl or .parquet file, or - for standard output.")
    ],
    changes: Annotated[list[str] | None, Argument(metavar="[data.key=value ...]", help="How to read the file.")] = None,
    client: Annotated[str | None, Option(help="Use this client's model, calibrator and threshold.")] = None,
    keep: Annotated[str | None, Option(metavar="COLUMN,...", help="Carry these columns through as written.")] = None,
    explain: Annotated[
        int | None, Option(metavar="N", min=1, help="Give each alarm's N largest SHAP contributions.")
    ] = None,
) -> None:
    """Score raw rows with a trained model, from a file or as they arrive in a pipe."""
    from fedbench.cli.predict import predict_rows

    predict_rows(run_dir, file, out, changes or [], client, keep, explain or 0)


@app.command("consortium")
def write_kits(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, for the kits.")],
    host: Annotated[str, Option(metavar="NAME", help="The name or address at which sites reach the coordinator.")],
    port: Annotated[int, Option(metavar="N", help="The coordinator's port.")],
    sites: Annotated[str, Option(metavar="A,B,C", help="The sites' names.")],
) -> None:
    """Write a kit for the coordinator and for each site, with its key and certificate."""
    from fedbench.cli.consortium import found
    from fedbench.cli.sources import listed

    found(folder, host, port, listed(sites))


@app.command()
def join(
    kit: Annotated[Path, Argument(help="This site's kit.")],
    data: Annotated[Path, Option("--data", help="This site's file, or folder of files.")],
    changes: Annotated[list[str] | None, Argument(metavar="[data.key=value ...]", help="How to read it.")] = None,
    label: Label = None,
    normal: Normal = None,
    out: Annotated[Path | None, Option(help="The folder for this site's models, predictions and log.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would leave, and connect to nobody.")] = False,
) -> None:
    """Take part in a consortium's study. The rows stay here."""
    from fedbench.cli.consortium import join_study, own_keys
    from fedbench.cli.sources import listed

    join_study(kit, data, own_keys(changes or [], label, listed(normal)), out, dry_run)


@app.command()
def export(
    run_dir: Annotated[Path, Argument(help="A run's folder: RESULTS/runs/VARIANT/SEED.")],
    out: Annotated[Path, Option(help="The file to write, such as model.onnx. Its card goes beside it.")],
    client: Annotated[str | None, Option(help="Use this client's model, calibrator and threshold.")] = None,
) -> None:
    """Write a trained model as one ONNX file, from raw columns to alarms, with a model card."""
    from fedbench.results.export.command import export_run

    written = export_run(run_dir, out, client)
    print(f"Wrote {out} and its card, {written.card}")
    print(f"On {written.rows:,} made-up rows, its probabilities are within {written.difference:.1e} of fedbench's.")


@app.command("data")
def data_sets(
    data: Annotated[Path, Option("--data", help="A root with one folder for each data set.")] = Path("data/raw"),
) -> None:
    """List the known data sets: found or not, source, licence and checksums."""
    from fedbench.cli import findings
    from fedbench.data.catalogue import holdings

    findings.show_holdings(holdings(data))


def main() -> None:
    atexit.register(gc.freeze)  # a last collection of all that the libraries made would take a second
    for stream in (sys.stdout, sys.stderr):  # a terminal that cannot show a name must not lose the message
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        app(prog_name="fedbench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except ReportError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError as error:
        from fedbench.models.memory import out_of_memory

        print(f"Error: {out_of_memory(error, 'Use a smaller model, or sample with data.max_rows.')}", file=sys.stderr)
        sys.exit(1)
    except OSError as error:
        from fedbench.core.files import is_disk_full

        full = is_disk_full(error)
        advice = " The disk is full. Free some space and run it again: finished trainings are kept." if full else ""
        print(f"Error: {error}.{advice}", file=sys.stderr)
        sys.exit(1)
