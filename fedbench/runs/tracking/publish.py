"""Put a results folder into MLflow: its runs, then the files and descriptions that lead a reader through them."""

from fedbench.results.results import Results
from fedbench.runs.tracking.descriptions import NOTE, keeping_notes, model_note, ranking, search_note
from fedbench.runs.tracking.entries import experiment_name, variant_entries
from fedbench.runs.tracking.links import Links
from fedbench.runs.tracking.logbook import Logbook, Logged
from fedbench.runs.tracking.search import best_so_far, chosen_tags, search_entry
from fedbench.runs.tracking.store import open_store

REPORT = "report.html"
STUDY_FILES = ("summary.json", "claims.csv", "thresholds.csv", REPORT)
SEARCH_FILES = ("trials.csv", "best.yaml", REPORT)
SEARCH_PLOTS = ("search_history.svg", "search_scores.svg")


def publish(results: Results) -> int:
    """Returns how many MLflow runs were new, or had to be completed."""
    with open_store() as store:
        logbook = Logbook(store, store.experiment(experiment_name(results)), results.manifest["commit"])
        search = logbook.log(search_entry(results)) if results.manifest["tuning"] else None
        variants = list(filter(None, map(logbook.log, variant_entries(results))))
        pages = {variant.entry.name: _present_variant(logbook, results, variant) for variant in variants}
        if search:
            _present_search(logbook, results, search, pages.get("tuned", {}))
        _present_experiment(logbook, results, pages)
    return logbook.written


def _present_variant(logbook: Logbook, results: Results, variant: Logged) -> dict[str, str]:
    """Returns the addresses of its `run`, and of its `report` and first `model` if it has them."""
    links = Links(logbook.experiment)
    logbook.attach(variant.id, [results.folder / name for name in STUDY_FILES])
    pages = {"run": links.run(variant.id)}
    if (results.folder / REPORT).is_file():
        pages["report"] = links.file(variant.id, REPORT)
    for seed in variant.children:
        for model in [model for (run, _), model in logbook.models.items() if run == seed.id]:
            pages.setdefault("model", links.model(model.model_id))
            old = model.tags.get(NOTE, "")
            note = keeping_notes(model_note(seed.entry.name, model.model_id, pages.get("report")), old)
            if note != old:
                logbook.client.set_logged_model_tags(model.model_id, {NOTE: note})
    return pages


def _present_search(logbook: Logbook, results: Results, search: Logged, tuned: dict[str, str]) -> None:
    """Done each time, since a search that gains trials stays the same run."""
    links, plots = Links(logbook.experiment), [results.folder / "figures" / name for name in SEARCH_PLOTS]
    logbook.attach(search.id, [*(results.folder / name for name in SEARCH_FILES), *plots])
    logbook.log_points(search, best_so_far(results))
    pages = {name: links.file(search.id, name) for name in SEARCH_FILES if (results.folder / name).is_file()}
    pages |= {f"the tuned {page}": tuned[page] for page in ("run", "model") if page in tuned}
    plot = links.image(search.id, plots[0].name) if plots[0].is_file() else None
    note = keeping_notes(search_note(results, pages, plot), search.run.data.tags.get(NOTE, ""))
    for key, value in (chosen_tags(results) | {NOTE: note}).items():
        logbook.client.set_tag(search.id, key, value)


def _present_experiment(logbook: Logbook, results: Results, pages: dict[str, dict[str, str]]) -> None:
    from mlflow.utils.validation import MAX_EXPERIMENT_TAG_VAL_LENGTH

    old = logbook.client.get_experiment(logbook.experiment).tags.get(NOTE, "")
    room = MAX_EXPERIMENT_TAG_VAL_LENGTH - len(keeping_notes("", old))
    note = keeping_notes(ranking(results, pages, room), old)
    if len(note) <= MAX_EXPERIMENT_TAG_VAL_LENGTH:  # people's own notes may leave no room
        logbook.client.set_experiment_tag(logbook.experiment, NOTE, note)
