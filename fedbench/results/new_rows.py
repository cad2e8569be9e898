"""New rows for a stored model, a batch at a time: the rows themselves, or for a model of traces, their windows."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.errors import InputError, blaming
from fedbench.data.dataset import SiteCard
from fedbench.data.encoding import Encoder, Feature
from fedbench.data.reading import InputBatch, ReadOptions, fold, read_batches
from fedbench.data.renaming import renamed_batch, with_old_names
from fedbench.data.traces import describe
from fedbench.results.detector import Detector
from fedbench.results.gaps import Gaps

BATCH_CELLS = 1_000_000  # rows times features and classes, which bounds the memory that scoring takes


class NewRows:
    def __init__(
        self,
        detector: Detector,
        source: Path | pd.DataFrame,
        options: ReadOptions,
        rename: Mapping[str, str],
        client: str | None,
    ) -> None:
        self.detector, self.source, self.options, self.rename = detector, source, options, rename
        self.notes: list[str] = []
        self.site: SiteCard | None = None
        encoder = detector.encoder
        self.required = [name for name in encoder.columns if fold(name) not in map(fold, detector.optional)]
        if detector.sites:
            self.site = _site(
                detector.sites,
                client,
                renamed_batch(next(read_batches(source, {}, **options)), rename, []).file_columns,
            )
            self.required = self.site.required
            # The model's own encoder knows only the windows' statistics, and the events are what can be missing.
            encoder = Encoder(features=tuple(Feature(name=c, column=c, kind="number") for c in self.site.columns))
        self.gaps = Gaps(encoder)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Frames for the model's encoder, indexed by row number."""
        if self.site:
            return _traces(self._batches(), self.site, self.detector.encoder.columns)
        return (batch.frame for batch in self._batches())

    def warnings(self) -> list[str]:
        return [*self.notes, *self.gaps.warnings()]

    def _batches(self) -> Iterator[InputBatch]:
        size = max(1, BATCH_CELLS // (len(self.detector.encoder.features) + len(self.detector.classes)))
        kinds = with_old_names(self.gaps.encoder.kinds, self.rename)
        for written in read_batches(self.source, kinds, size=size, notes=self.notes, **self.options):
            batch = renamed_batch(written, self.rename, self.gaps.encoder.columns)
            self.gaps.add(batch)
            yield batch
        # Only now, since a column may first appear in a later file, or on a later line of JSON.
        with blaming(str(self.source) if isinstance(self.source, Path) else "The rows"):
            self.gaps.check(self.required)


def _site(sites: list[SiteCard], client: str | None, columns: Iterable[str]) -> SiteCard:
    """The client's site, or else the one site whose columns the rows have."""
    present = set(map(fold, columns))
    sites = [site for site in sites if site.columns]
    own = [site for site in sites if client in site.clients]
    fitting = [
        site
        for site in own or sites
        if present.issuperset(map(fold, site.required)) and present.intersection(map(fold, site.columns))
    ]
    if own and not fitting:
        missing = [name for name in own[0].required or own[0].columns if fold(name) not in present]
        raise InputError(f"The model needs columns that the data lacks: {', '.join(missing)}.")
    if len({(site.window, site.domain, tuple(site.columns)) for site in fitting}) != 1:
        choices = "; ".join(f"{', '.join(site.clients)} for {site.source}" for site in sites)
        raise InputError(f"The columns fit {len(fitting)} of the model's sites, so name one with --client: {choices}.")
    return fitting[0]


def _traces(batches: Iterable[InputBatch], site: SiteCard, columns: list[str]) -> Iterator[pd.DataFrame]:
    """Each whole window, numbered by its first row. A window may span batches, but not files."""
    found = False
    for _, of_file in groupby(batches, key=lambda batch: batch.file):
        left = None
        for batch in of_file:
            frame = pd.concat([left, batch.frame.rename(columns=fold)])
            events = np.arange(len(frame) - len(frame) % site.window).reshape(-1, site.window)
            left = frame.iloc[events.size :]
            if len(events):
                found = True
                traces = describe(frame, list(frame.columns), events).set_axis(frame.index[events[:, 0]])
                yield traces.reindex(columns=[fold(name) for name in columns], fill_value=np.nan)
    if not found:
        raise InputError(f"A trace of {site.name} takes {site.window} rows of one file, and there are fewer.")
