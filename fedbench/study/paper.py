"""Whether a run can stand beside a paper's values, and how its settings depart from the paper's."""

from collections.abc import Iterable
from typing import Any

from fedbench.data.dataset import Card, SiteCard
from fedbench.data.layouts import LAYOUTS
from fedbench.study.keys import leaves
from fedbench.study.settings import Settings
from fedbench.study.study import Study


def against_paper(study: Study, cards: Iterable[Card]) -> dict[str, Any] | None:
    """The built-in study named by `paper` holds the paper's settings."""
    if study.header.paper is None:
        return None
    paper, cards = Study.load(study.header.paper), list(cards)
    sources = {source for settings in paper.variants.values() for source in _sources(settings)}
    comparable = not any(card.synthetic for card in cards) and all(sources.issuperset(_layouts(card)) for card in cards)
    return {
        "name": paper.name,
        "comparable": comparable,
        "departures": _of_data(cards[0]) + _departures(study, paper),
    }


def _sources(settings: Settings) -> list[str]:
    return [site.source for site in settings.data.sites.values() if site] or [settings.data.source]


def _layouts(card: Card) -> list[str | None]:
    return [site.layout for site in card.sites if site.status != "absent"] or [card.layout]


def _of_data(card: Card) -> list[str]:
    found = [f"The site {s.name} ({', '.join(s.clients)}) is {s.status}." for s in card.sites if s.status != "real"]
    sources: list[Card | SiteCard] = [*card.sites] or [card]
    for layout, digest in dict.fromkeys((each.layout, each.digest) for each in sources):
        if layout and LAYOUTS[layout].official_digest not in (None, digest):
            found.append(f"The {LAYOUTS[layout].title} data is not its publisher's file.")
    return found


def _departures(study: Study, paper: Study) -> list[str]:
    found = [
        f"{key} is {ours}, not {theirs}."
        for key in ("seeds", "target_accuracy")
        if (ours := study.header.model_dump(mode="json")[key]) != (theirs := paper.header.model_dump(mode="json")[key])
    ]
    changed: dict[str, list[str]] = {}
    shared = [name for name in study.variants if name in paper.variants]
    for name in shared:
        for change in _changes(study.variants[name], paper.variants[name]):
            changed.setdefault(change, []).append(name)
    for change, names in changed.items():
        found.append(f"{change}." if names == shared else f"{change}, in {_some(names)}.")
    if absent := [name for name in paper.variants if name not in shared]:
        found.append(f"Not run: {', '.join(absent)}.")
    return found


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 6 else f"{len(names)} variants"


def _changes(ours: Settings, theirs: Settings) -> list[str]:
    new, old = (dict(leaves(settings.in_effect())) for settings in (ours, theirs))
    return [f"{key} is {value}, not {old.get(key, 'unset')}" for key, value in new.items() if value != old.get(key)]
