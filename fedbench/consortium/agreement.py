"""The columns, types and classes that all sites will use, from what each one offers."""

from collections.abc import Iterator, Mapping

from fedbench.core.classes import BINARY, Classes
from fedbench.core.errors import InputError
from fedbench.core.settings import Section
from fedbench.data.labels import NORMAL_NAMES, check_class_count
from fedbench.data.reading import fold
from fedbench.data.schema import Column
from fedbench.data.votes import Vote, against, count_votes, one_hot_leftovers, overruled
from fedbench.data.wording import listed


class Offer(Section):
    """All the text that ever leaves a site."""

    columns: tuple[Column, ...]  # all but the label
    measurements: tuple[str, ...]  # the columns with too many different numbers to be another site's text
    vote: Vote
    normal: tuple[str, ...]  # the names of its classes
    attacks: tuple[str, ...]


class Agreement(Section):
    columns: tuple[Column, ...]
    dropped: dict[str, str]
    normal: tuple[str, ...]
    attacks: tuple[str, ...]

    @property
    def labels(self) -> Classes:
        return Classes((*self.normal, *self.attacks), len(self.normal))

    def classes(self, task: str) -> Classes:
        return BINARY if task == "binary" and len(self.labels) > 2 else self.labels


def agree(offers: Mapping[str, Offer]) -> Agreement:
    """Names match in any case and spacing, and get the first site's spelling."""
    found: dict[str, dict[str, Column]] = {}  # by folded name, then by site
    for site, offer in offers.items():
        for column in offer.columns:
            found.setdefault(fold(column.name), {})[site] = column
    spelling = {key: next(iter(own.values())).name for key, own in found.items()}
    dropped = count_votes([offer.vote.folded() for offer in offers.values()])
    used = {spelling[key]: found[key] for key in sorted(found) if key not in dropped}
    if faults := [*_missing(used, offers), *_of_two_types(used, offers)]:
        raise InputError(
            f"The sites' columns differ: {'; '.join(faults[:5])}{'; and more' if faults[5:] else ''}. A site can map "
            "its names with data.rename='{OLD: NEW}', or leave a column out for all with data.drop=[NAME]."
        )
    if not used:
        raise InputError("The sites have no column in common that all of them allow. See `fedbench join --dry-run`.")
    normal, attacks = _classes(offers)
    return Agreement(
        columns=tuple(_joined(name, list(own.values())) for name, own in used.items()),
        dropped={spelling.get(key, key): why for key, why in dropped.items()},
        normal=tuple(normal),
        attacks=tuple(attacks),
    )


def doubts(agreement: Agreement, offers: Mapping[str, Offer]) -> Iterator[str]:
    """What the sites disagree on in the columns that are used."""
    votes = {site: offer.vote for site, offer in offers.items()}
    numbers = {site: {fold(c.name) for c in offer.columns if not c.text} for site, offer in offers.items()}
    yield from one_hot_leftovers((column.name for column in agreement.columns), votes.values())
    for column in agreement.columns:
        if sites := against(column.name, votes):
            yield overruled(column.name, listed(sites))
        plain = [site for site in offers if fold(column.name) in numbers[site]]
        if column.text and plain:
            yield (
                f"'{column.name}' is text at some sites, but holds only numbers or nothing at {listed(plain)}. "
                "If those are codes, write them as the other sites do, or they will be other categories."
            )


def _missing(used: Mapping[str, Mapping[str, Column]], offers: Mapping[str, Offer]) -> Iterator[str]:
    for site in offers:
        if lacking := [name for name, own in used.items() if site not in own]:
            yield f"{site} lacks {listed(lacking, quoted=True)}"


def _of_two_types(used: Mapping[str, Mapping[str, Column]], offers: Mapping[str, Offer]) -> Iterator[str]:
    """A few numbers are text where another site has text, as a code may be a number at one site only."""
    for name, own in used.items():
        text = [site for site, column in own.items() if column.text]
        numbers = [site for site, column in own.items() if column.name in offers[site].measurements]
        if text and numbers:
            yield f"'{name}' is text at {listed(text)} and numbers at {listed(numbers)}"


def _joined(name: str, own: list[Column]) -> Column:
    return Column(name=name, **{key: any(getattr(c, key) for c in own) for key in ("text", "cased", "literal")})


def _classes(offers: Mapping[str, Offer]) -> tuple[list[str], list[str]]:
    normal = {fold(name): name for offer in reversed(list(offers.values())) for name in offer.normal}
    attacks = {fold(name): name for offer in reversed(list(offers.values())) for name in offer.attacks}
    for key in normal.keys() & attacks.keys():
        where = [site for site, offer in offers.items() if key in map(fold, offer.attacks)]
        raise InputError(
            f"The class '{normal[key]}' is normal at some sites, but an attack at {listed(where)}. Give each site's "
            "`fedbench join` the right --normal."
        )
    keys = sorted(normal)
    if all(len(offer.normal) <= 1 for offer in offers.values()):  # each site's own word for one class
        keys = sorted(keys, key=lambda key: (*NORMAL_NAMES, key).index(key))[:1]
    names = [normal[key] for key in keys], [attacks[key] for key in sorted(attacks)]
    check_class_count([*names[0], *names[1]], "of all sites together", least=2)
    return names
