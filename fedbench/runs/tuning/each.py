"""`tune.spaces`: the same budget of trials for each of several variants, and then the study with what they found."""

import logging
from dataclasses import replace
from functools import reduce

import pandas as pd

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.results.folder import staged
from fedbench.results.results import Results
from fedbench.results.trials import BEST, write_searches
from fedbench.results.writer import Writer
from fedbench.runs.datasets import find_sources
from fedbench.runs.execute import Options, conclude, engine, record, try_to_report
from fedbench.runs.expand import Expander
from fedbench.runs.tuning.space import Params, Space
from fedbench.runs.tuning.swept import SweptSearch
from fedbench.study.files import on_top, write_study
from fedbench.study.keys import Layer, merge, nest, overlap, unmarked
from fedbench.study.study import Study, on_datasets
from fedbench.study.tune import Tune


def tune_each(study: Study, options: Options, trials: int) -> Results:
    """With `datasets`, the searches and the results are on the first, so that the others show what carries over."""
    _check(study)
    one = _on_first(study)
    if one.dataset is not None:
        sources, _ = find_sources(on_datasets({one.dataset: one}), options.data)
        options = replace(options, data=sources[one.dataset])
    with engine(one, options) as (expander, trainer):
        spaces = _spaces(one, expander)
        runs = expander.expand(_on_first(_tuned(study, {})))  # every mistake shows before the first trial
        folder = options.folder(f"{study.name}-tuned", runs[0])
        with staged(folder) as staging:
            searches = [SweptSearch(base, each, trainer, folder) for base, each in spaces.items()]
            for search in searches:
                search.extend(trials, options.progress)
            write_searches(staging, pd.concat([search.rows(trials) for search in searches]))
            best = {search.base: search.best(trials) for search in searches}
            for base in (base for base, params in best.items() if not params):
                logging.getLogger("fedbench").warning("Every trial of %s failed, so it keeps its settings.", base)
            write_study(staging / BEST, _written_out(study, best) | {"name": f"{study.name}-best"})
            final = _on_first(_tuned(study, best))
            record(expander.expand(final), trainer, Writer(staging, final), options.progress)
            try_to_report(Results(staging), options.progress)
    return conclude(folder, trainer, options)


def _check(study: Study) -> None:
    tune, known = study.header.tune, study._layers.families
    for key in ("variant", "space", "thresholds"):
        if getattr(tune, key) not in (getattr(Tune(), key), None):
            raise InputError(f"tune.{key} is for a search of one variant. For that, write tune.spaces=null.")
    for name in tune.spaces:
        if name not in known:
            raise InputError(f"tune.spaces names the unknown variant '{name}'. {suggest(name, known)}")
    searched = [variant for name in tune.spaces for variant in known[name]]
    for variant in (variant for variant in searched if searched.count(variant) > 1):
        raise InputError(f"tune.spaces names {variant} twice, once through its base. Keep one.")
    if not study.variants.keys() & searched:
        raise InputError("tune.spaces names none of the selected variants, so there is nothing to search.")


def _on_first(study: Study) -> Study:
    return next(iter(study.datasets.values()), study)


def _spaces(study: Study, expander: Expander) -> dict[str, list[Space]]:
    """For each name in `tune.spaces`, a space for each of its selected variants."""
    found: dict[str, list[Space]] = {}
    for base, space in study.header.tune.spaces.items():
        for variant in (name for name in study._layers.families[base] if name in study.variants):
            tune = study.header.tune.model_copy(update={"variant": variant, "space": space})
            with blaming(f"tune.spaces.{base}"):
                _check_not_swept(study, variant, tune)
                found.setdefault(base, []).append(Space(study, expander, tune))
            found[base][-1].check_objective()
    return found


def _check_not_swept(study: Study, variant: str, tune: Tune) -> None:
    swept = study.sweep[variant].cells if variant in study.sweep else {}
    for key in (key for key in tune.space if overlap([key], swept)):
        raise InputError(f"{key} is swept, so it cannot be searched too. Keep one.")


def _tuned(study: Study, best: dict[str, Params]) -> Study:
    return Study.load(_written_out(study, best) | {"name": f"{study.name}-tuned"}, only=study._layers.only)


def _written_out(study: Study, best: dict[str, Params]) -> Layer:
    """The study as one file, with its overrides and the best settings in it."""
    given = reduce(on_top, [study._layers.file, study._layers.overrides, _one_split(study)])
    # A swept variant that has settings of its own would keep them against its base's, though no trial had them.
    found = {
        name: reduce(merge, map(nest, params, params.values()), dict[str, object]())
        for base, params in best.items()
        for name in (base, *(swept for swept in study._layers.families[base] if swept in given.get("variants", {})))
    }
    values: Layer = unmarked(on_top(given, {"variants": found}))
    return values


def _one_split(study: Study) -> Layer:
    """One seed's validation rows are another's test rows, so all seeds share the searches' split."""
    first = _on_first(study)
    if all(settings.data.split_seed is not None for settings in first.variants.values()):
        return {}
    split = {"split_seed": study.seeds[0]}
    return {"data": split} if first.dataset is None else {"datasets": {first.dataset: split}}
