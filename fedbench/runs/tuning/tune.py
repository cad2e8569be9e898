"""A search, and then the comparison that says what it gained."""

import pandas as pd

from fedbench.core.errors import InputError, blaming
from fedbench.evaluation.decision import Decision
from fedbench.results.folder import staged
from fedbench.results.results import Results
from fedbench.results.trials import BEST, best_trial, write_trials
from fedbench.results.writer import Writer
from fedbench.runs.execute import Options, conclude, engine, record, try_to_report
from fedbench.runs.tuning.each import tune_each
from fedbench.runs.tuning.search import Search
from fedbench.runs.tuning.space import Params, Space
from fedbench.study.files import write_study
from fedbench.study.keys import Layer
from fedbench.study.settings import Settings
from fedbench.study.study import Study

BASELINES = ("rf", "dnn")


def tune(study: Study, options: Options, trials: int | None = None) -> Results:
    trials = study.header.tune.trials if trials is None else trials
    if trials < 1:
        raise InputError(f"--trials is {trials}, but it should be at least 1.")
    if study.header.tune.spaces:
        return tune_each(study, options, trials)
    if study.datasets:
        raise InputError(
            "A search runs on one data set, and this study has `datasets`. Write datasets=null, and name one with "
            "--data and its `data` keys."
        )
    with engine(study, options) as (expander, trainer):
        space = Space(study, expander)
        space.check_objective()
        with blaming("tune.thresholds"):
            expander.expand(Study.load(comparison(study, space, {}) | {"seeds": [space.seed]}))
        folder = options.folder(f"{study.name}-tuned", space.default)
        with staged(folder) as staging:
            search = Search(space, trainer, folder)
            search.extend(trials if space.tune.space else 0, options.progress)
            table = search.table()
            best = _best_params(table, search)
            values = comparison(study, space, best)
            write_trials(staging, table)
            # Under another name, so that running it does not replace these results.
            write_study(staging / BEST, values | {"name": f"{study.name}-best"})
            final = Study.load(values)
            about = {"search": search.name, "variant": space.variant, "direction": search.direction, "best": best}
            writer = Writer(
                staging, final, about | space.tune.model_dump(mode="json", exclude={"variant", "trials", "spaces"})
            )
            record(expander.expand(final), trainer, writer, options.progress)
            try_to_report(Results(staging), options.progress)
    return conclude(folder, trainer, options)


def _best_params(table: pd.DataFrame, search: Search) -> Params:
    best = best_trial(table, search.direction)
    if best is None:
        return {}
    row = table.loc[best]
    return {key: row[key] for key in search.space.tune.space if pd.Series([row[key]]).notna().all()}


def comparison(study: Study, space: Space, best: Params) -> Layer:
    """A complete study: the variant before and after, and the central baselines with the same threshold search."""
    default, tuned = space.default.settings, space.run(best).settings
    decision = _decision(tuned.decision, space)
    variants = {"default": _dump(default), "tuned": _dump(tuned) | {"decision": decision}}
    usual = Study.load("compare").variants
    for name in BASELINES:
        central = study.variants[name] if name in study.variants and study.variants[name].facts.pooled else usual[name]
        shared = {"data": _dump(default)["data"] | {"train_on": "all"}, "partition": default.partition}
        variants[name] = _dump(central) | shared | {"decision": decision}
    return {
        "name": f"{study.name}-tuned",
        "title": f"Tuning {space.variant}",
        "seeds": list(study.seeds),
        "variants": variants,
    }


def _decision(own: Decision, space: Space) -> Layer:
    search, values = space.tune.thresholds, own.model_dump(mode="json")
    if search is None or any(key.startswith("decision.threshold") for key in space.tune.space):
        return values
    budget = own.false_alarm_budget if search.false_alarm_budget is None else search.false_alarm_budget
    return values | {
        "threshold": None,
        "objective": search.objective,
        "threshold_per": search.per,
        "false_alarm_budget": budget,
    }


def _dump(settings: Settings) -> Layer:
    return settings.model_dump(mode="json")
