"""One study on several data sets, with one of them in memory at a time."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.core.files import is_disk_full
from fedbench.data.layouts import LAYOUTS
from fedbench.data.settings import Data
from fedbench.results.adding import check_has_results
from fedbench.results.folder import check_ours, staged
from fedbench.results.format import INDEX, MANIFEST, is_index, read_json
from fedbench.results.index import OVERVIEW, Collection, read_index, write_index
from fedbench.results.results import Results
from fedbench.runs.execute import Options, check_study, discard_report, run_study
from fedbench.runs.overview import write_overview
from fedbench.study.study import Study

log = logging.getLogger("fedbench")


def run_datasets(study: Study, options: Options) -> Collection:
    """Each data set's folder is complete as soon as it has run. The overview comes last."""
    out = options.out or Path("results", study.name, "synthetic-datasets" if options.data is None else "datasets")
    _check_out(out, options.add)
    sources, absent = find_sources(study, options.data)
    plans = {name: _plan(options, source, out / name) for name, source in sources.items()}
    if options.add and is_index(out):
        _check_seeds(out, study.seeds)
    _check_all(study, plans)
    sets = {}
    for name, plan in plans.items():
        options.progress.dataset = name
        with staged(out, (INDEX,)) as staging, blaming(f"data set {name}"):
            sets[name] = run_study(study.datasets[name], plan)
            _list_finished(name, [*plans, *absent], out, staging)
    options.progress.dataset = None
    with staged(out, (INDEX, *OVERVIEW)) as staging:
        earlier, earlier_absent = read_index(out)
        others = [name for name in earlier if name not in sets and (out / name).is_dir()]
        if options.add:
            both = {name: Results(out / name) for name in others} | sets
            sets = {name: both[name] for name in [*earlier, *sets] if name in both}
            absent = [name for name in dict.fromkeys(earlier_absent + absent) if name not in sets]
        elif others:
            log.warning("Note: %s keeps %s from before, but its report leaves that out.", out, ", ".join(others))
        collection = Collection(out, sets, absent)
        write_index(staging, sets, absent)
        _try_to_report(collection, staging, options)
    return collection


def _plan(options: Options, source: Path | None, folder: Path) -> Options:
    """With `--add`, a data set that has no results yet simply runs."""
    check_ours(folder)  # which also finishes what a killed command began
    return replace(options, data=source, out=folder, add=options.add and (folder / MANIFEST).exists())


def _list_finished(name: str, wanted: list[str], out: Path, staging: Path) -> None:
    """So that an interrupted run can be reported on and added to. What it has not reached counts as absent."""
    names, absent = read_index(out) if is_index(out) else ([], [])
    names = list(dict.fromkeys([*names, name]))
    write_index(staging, names, [each for each in dict.fromkeys(absent + wanted) if each not in names])


def _check_out(out: Path, add: bool) -> None:
    check_ours(out)
    if (out / MANIFEST).exists():
        raise InputError(f"'{out}' holds results on one data set, and this study has `datasets`. Give --out another.")
    if is_index(out):
        read_index(out)
    elif add:
        check_has_results(out)


def _check_seeds(out: Path, seeds: tuple[int, ...]) -> None:
    """A further data set has no results of its own to be checked against, but shares a table with the others."""
    for name in read_index(out)[0]:
        if (out / name).is_dir() and set(ran := read_json(out / name / MANIFEST)["seeds"]) != set(seeds):
            raise InputError(f"Cannot add to '{out}': {name} ran with seeds={ran}. Match that, or give --out another.")


def find_sources(study: Study, root: Path | pd.DataFrame | None) -> tuple[dict[str, Path | None], list[str]]:
    """Each data set's `--data`, with None for synthetic data, and the names of those that are skipped."""
    if isinstance(root, pd.DataFrame) or (root is not None and not root.is_dir()):
        given = "a table" if isinstance(root, pd.DataFrame) else f"'{root}'"
        raise InputError(f"With `datasets`, --data must be a folder that holds each one's source, and {given} is none.")
    found: dict[str, Path | None] = {}
    absent: dict[str, Data] = {}
    for name, each in study.datasets.items():
        data = next(iter(each.variants.values())).data
        if data.sites:  # they look for their own sources
            found[name] = root
        elif root is not None and (root / data.source).exists():
            found[name] = root / data.source
        elif data.source in LAYOUTS and (root is None or data.missing == "synthetic"):
            found[name] = None
        else:
            absent[name] = data
    refused = {name: data for name, data in absent.items() if data.missing != "skip"}
    if refused or not found:
        skip = " Set data.missing=skip to go without." if found else ""
        raise InputError(f"{_absence(refused or absent, root)}{skip}")
    if absent:
        log.warning("Note: %s Skipped, since data.missing=skip.", _absence(absent, root))
    return found, list(absent)


def _absence(absent: dict[str, Data], root: Path | None) -> str:
    names = ", ".join(f"{name} ('{data.source}')" for name, data in absent.items())
    if root is None:
        return f"There is no --data, and no synthetic data for: {names}."
    hint = suggest(next(iter(absent.values())).source, sorted(path.name for path in root.iterdir()))
    return f"These data sets are not in '{root}': {names}." + (f" {hint}" if hint.startswith("Did") else "")


def _check_all(study: Study, plans: dict[str, Options]) -> None:
    """So that a mistake in the last shows before the first has trained. The first checks itself as it starts."""
    for done, (name, plan) in enumerate(list(plans.items())[1:]):
        plan.progress.count(f"Checking {name}", done, len(plans) - 1)
        with blaming(f"data set {name}"):
            check_study(study.datasets[name], plan)


def _try_to_report(collection: Collection, staging: Path, options: Options) -> None:
    options.progress.count("Comparing the data sets", 0, 1)
    try:
        write_overview(collection, staging)
    except Exception as error:
        if is_disk_full(error):
            raise
        log.exception("The results are complete, but the report across data sets could not be made.")
        options.progress.has_report = False
        discard_report(staging)
