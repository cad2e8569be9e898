"""`data.sites`: unlike sources as traces in one joint feature space, each dealt to its own clients."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.arrays import Mask
from fedbench.core.classes import BINARY
from fedbench.core.errors import InputError, blaming
from fedbench.core.seeds import generator
from fedbench.data.columns import is_text
from fedbench.data.dataset import Card, Dataset, SiteCard, count_labels, label_table
from fedbench.data.layouts import LAYOUTS
from fedbench.data.opening import name_columns, open_table
from fedbench.data.reading import fold
from fedbench.data.settings import Data, SiteSource
from fedbench.data.sources import Located, Source, locate
from fedbench.data.traces import describe, windows


@dataclass(frozen=True)
class Events:
    """One source, read once for all the sites and seeds that draw on it."""

    dataset: Dataset
    columns: list[str]  # numeric, and not constant
    required: list[str]  # those that every file has


class Sites:
    def __init__(self, root: Source, settings: Data, scratch: Path) -> None:
        if isinstance(root, pd.DataFrame) or (root is not None and not root.is_dir()):
            raise InputError("With data.sites, --data must be a folder that holds each site's source.")
        self.settings = settings
        self.sites = {name: site for name, site in settings.sites.items() if site}
        self.events: dict[str, Events] = {}  # by site; a skipped one is absent
        read: dict[object, Events] = {}
        for name, site in self.sites.items():
            with blaming(f"data.sites.{name}"):
                if found := _find(site, root, settings, scratch):
                    key = found.table, site.label, site.normal, site.drop
                    self.events[name] = read[key] = read.get(key) or _read(found, site, settings)
        if not self.events:
            raise InputError(f"No site's source was found in '{root}'.")
        self.name = f"{len(self.events)} sites of {root.resolve().name}" if root else "sites"

    def dataset(self, seed: int) -> Dataset:
        clients = dict(self._clients())
        unused = {id(events): np.ones(len(events.dataset.meta), bool) for events in self.events.values()}
        # Where sites share a source, those with one event a trace draw first.
        drawn = {
            name: self._draw(name, clients[name], unused[id(self.events[name])], seed)
            for name in sorted(self.events, key=lambda name: self.sites[name].window > 1)
        }
        frames, metas = zip(*(drawn[name] for name in self.events), strict=True)
        meta = pd.concat(metas, ignore_index=True)
        meta["site"] = pd.Categorical(meta["site"], [c for name in self.events for c in clients[name]])
        meta["site"] = meta["site"].cat.remove_unused_categories()
        meta["domain"] = pd.Categorical(meta["domain"], meta["domain"].unique())
        meta["label"] = pd.Categorical.from_codes(meta["y"], BINARY.names)
        meta["duplicate_group"] = meta.index
        meta["stratum"] = 2 * meta["site"].cat.codes.astype(np.int64) + meta["y"]  # each client splits its own
        card = self._card(clients, {name: drawn[name][1] for name in self.events})
        dataset = Dataset(_joint(frames), meta, BINARY, card)
        card.classes_after = count_labels(dataset)
        return dataset

    def _clients(self) -> Iterator[tuple[str, list[str]]]:
        """Numbered through all sites, so that skipping one renames no other's."""
        first = 1
        for name, site in self.sites.items():
            yield name, [f"C{first + k}" for k in range(site.clients)]
            first += site.clients

    def _draw(self, name: str, clients: list[str], unused: Mask, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        site, source, rng = self.sites[name], self.events[name], generator(seed, f"traces {name}")
        meta, free = source.dataset.meta, np.flatnonzero(unused)
        events = free[windows(meta["site"].cat.codes.to_numpy()[free], site.window)]
        if len(events) < len(clients):
            raise InputError(
                f"data.sites.{name}: {len(free):,} unused events give {len(events)} traces of {site.window}, too few "
                f"for {len(clients)} clients. Lower its window, or the max_traces of a site that shares its source."
            )
        if site.max_traces and len(events) > site.max_traces:
            events = events[np.sort(rng.choice(len(events), site.max_traces, replace=False))]
        unused[events] = False
        anomalous = (meta["y"].to_numpy() >= source.dataset.classes.normal)[events].any(1)
        owner = np.array(clients)[rng.permutation(len(events)) % len(clients)]
        about = pd.DataFrame({"y": anomalous.astype(np.int64), "site": owner, "domain": site.domain or name})
        return describe(source.dataset.frame, source.columns, events), about

    def _card(self, clients: dict[str, list[str]], traces: dict[str, pd.DataFrame]) -> Card:
        cards = {name: events.dataset.card for name, events in self.events.items()}
        sources = list({id(card): card for card in cards.values()}.values())
        digest = sha256(repr([(name, card.digest) for name, card in cards.items()]).encode()).hexdigest()
        synthetic = any(card.synthetic for card in sources)
        joint = Card(self.name, digest, synthetic, None, "any anomalous event", sum(c.rows_read for c in sources))
        counts = sum(
            np.bincount(e.dataset.meta["y"], minlength=2) for e in {id(e): e for e in self.events.values()}.values()
        )
        joint.classes_before = dict(zip(BINARY.names, np.asarray(counts).tolist(), strict=True))
        joint.header = any(card.header for card in sources)
        for card in sources:
            joint.dropped |= {f"{card.name}: {column}": why for column, why in card.dropped.items()}
            joint.notes += [f"{card.name}: {note}" for note in card.notes]
        for name, site in self.sites.items():
            status = "absent" if name not in cards else "synthetic" if cards[name].synthetic else "real"
            about = SiteCard(name, site.source, site.domain or name, clients[name], site.window, status)
            if name in cards:
                about.layout, about.digest, about.traces = (
                    cards[name].layout,
                    cards[name].digest,
                    len(traces[name]),
                )
                about.columns, about.required = self.events[name].columns, self.events[name].required
            joint.sites.append(about)
        joint.notes.append("; ".join(f"{', '.join(s.clients)}: {s.status} {s.source}" for s in joint.sites) + ".")
        return joint


def _find(site: SiteSource, root: Path | None, settings: Data, scratch: Path) -> Located | None:
    """A source is a known data set, or any file or folder, under the root or by its own path."""
    known = site.source in LAYOUTS
    places = [root / site.source] if root else []
    for path in places if known else [*places, Path(site.source)]:
        if path.exists():
            return locate(path, site.source, scratch)
    if known and (root is None or settings.missing == "synthetic"):
        return locate(None, site.source, scratch)
    if settings.missing == "skip":
        return None
    synthetic = ", or data.missing=synthetic to use synthetic data" if known else ""
    raise InputError(
        f"Its source '{site.source}' is not in '{root or '.'}'. Set data.missing=skip to go without{synthetic}."
    )


def _read(found: Located, site: SiteSource, settings: Data) -> Events:
    table, settings = open_table(found.table, settings, name_columns(site.label or settings.label), whole=False)
    present = {fold(name) for name in table.frame.columns}
    own = {
        "task": "binary",
        "label": site.label or settings.label,
        "normal": site.normal or settings.normal,
        "drop": (*site.drop, *(name for name in settings.drop if fold(name) in present)),
        "keep": tuple(name for name in settings.keep if fold(name) in present),
    }
    dataset = label_table(table, settings.model_copy(update=own), found, whole=False)
    for name, column in dataset.frame.items():
        if is_text(column) or not column.min() < column.max():
            dataset.card.dropped[name] = "text, which has no statistics" if is_text(column) else "constant"
    columns = [name for name in dataset.frame.columns if name not in dataset.card.dropped]
    if not columns:
        raise InputError("It has no numeric column that varies, and traces are statistics of numbers.")
    files = [set(map(fold, names)) for names in table.file_columns]
    return Events(dataset, columns, [name for name in columns if all(fold(name) in names for names in files)])


def _joint(frames: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
    """The union of the sites' features. Names that differ only in spelling are one."""
    spelling: dict[str, str] = {}
    renamed = [frame.rename(columns=lambda name: spelling.setdefault(fold(name), name)) for frame in frames]
    return pd.concat(renamed, ignore_index=True)
