"""Whether a run can stand beside a paper's values, and how its settings depart from the paper's."""

from collections.abc import Iterable
from typing import Any

from fedbench.data.dataset import Card
from fedbench.data.layouts import LAYOUTS
from fedbench.runs.settings import Settings, leaves
from fedbench.runs.study import Study


def against_paper(study: Study, cards: Iterable[Card]) -> dict[str, Any] | None:
    """The built-in study named by `paper` holds the paper's settings."""
    if study.header.paper is None:
        return None
    paper, cards = Study.load(study.header.paper), list(cards)
    sources = {settings.data.source for settings in paper.variants.values()}
    comparable = all(card.layout in sources and not card.synthetic for card in cards)
    departures = _departures(study, paper)
    official = LAYOUTS[cards[0].layout].official_digest if cards[0].layout else None
    if comparable and official and official != cards[0].digest:
        departures.insert(0, "The data has the paper's layout, but is not the official file.")
    return {"name": paper.name, "comparable": comparable, "departures": departures}


def _departures(study: Study, paper: Study) -> list[str]:
    found = [
        f"{key} is {ours}, not {theirs}."
        for key in ("seeds", "target_accuracy")
        if (ours := study.header.model_dump(mode="json")[key])
        != (theirs := paper.header.model_dump(mode="json")[key])
    ]
    changed: dict[str, list[str]] = {}
    shared = [name for name in study.variants if name in paper.variants]
    for name in shared:
        for change in _changes(study.variants[name], paper.variants[name]):
            changed.setdefault(change, []).append(name)
    for change, names in changed.items():
        found.append(f"{change}." if names == shared else f"{change}, in {', '.join(names)}.")
    if absent := [name for name in paper.variants if name not in shared]:
        found.append(f"Not run: {', '.join(absent)}.")
    return found


def _changes(ours: Settings, theirs: Settings) -> list[str]:
    new, old = (dict(leaves(settings.model_dump(mode="json"))) for settings in (ours, theirs))
    return [
        f"{key} is {value}, not {old.get(key, 'unset')}"
        for key, value in new.items()
        if value != old.get(key)
    ]
