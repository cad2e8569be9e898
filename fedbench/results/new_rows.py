"""New rows for a stored model, a batch at a time: the rows themselves, or for a model of traces, their windows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.data.dataset import SiteCard
from fedbench.data.encoding import Encoder, Feature
from fedbench.data.reading import InputBatch, ReadOptions, fold, read_batches
from fedbench.data.renaming import renamed_batch, renamed_columns, with_old_names
from fedbench.data.traces import describe
from fedbench.results.detector import Detector
from fedbench.results.gaps import Gaps

BATCH_CELLS = 1_000_000  # rows times features and classes, which bounds the memory that scoring takes


@dataclass
class NewRows:
    """What a file and a stream have in common."""

    detector: Detector
    options: ReadOptions
    rename: Mapping[str, str]
    client: str | None
    keep: Sequence[str]

    def __post_init__(self) -> None:
        self.keep = list({fold(name): name for name in self.keep}.values())
        self.site: SiteCard | None = None
        self.is_json = False  # whether the first batch was JSON lines
        detector, encoder = self.detector, self.detector.encoder
        self.required = [name for name in encoder.columns if fold(name) not in map(fold, detector.optional)]
        self.size = max(1, BATCH_CELLS // (len(encoder.features) + len(detector.classes)))
        self.gaps = Gaps(encoder)

    def frames(self, shown: Sequence[str]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Frames for the model's encoder, indexed by row number, each with the kept and `shown` columns as written."""
        batches = self._batches()
        first = next(batches)  # which tells a stream's site
        self.is_json, batches = first.is_json, chain([first], batches)
        written = partial(self._written, [*self.keep, *shown])
        if self.site:
            return _traces(batches, written, self.site, self.detector.encoder.columns)
        return ((batch.frame, written(batch)) for batch in batches)

    def warnings(self) -> list[str]:
        """Those that are left to tell after the last frame."""
        return []

    def _batches(self) -> Iterator[InputBatch]:
        raise NotImplementedError

    def _choose_site(self, columns: Iterable[str]) -> None:
        self.site = _site(self.detector.sites, self.client, columns)
        self.required = self.site.required
        # The model's own encoder knows only the windows' statistics, and the events are what can be missing.
        self.gaps = Gaps(Encoder(features=tuple(Feature(name=c, column=c, kind="number") for c in self.site.columns)))

    def _written(self, names: Sequence[str], batch: InputBatch) -> pd.DataFrame:
        columns = {name: pd.array(batch.as_written(self._spellings(name)), "str") for name in names}
        return pd.DataFrame(columns, batch.frame.index, copy=False)

    def _spellings(self, name: str) -> list[str]:
        """What a column may be called before `data.rename`."""
        return [*(old for old, new in self.rename.items() if fold(new) == fold(name)), name]

    def _not_kept(self, columns: Iterable[str]) -> list[str]:
        """The names of `keep` that are none of these columns."""
        present = set(map(fold, columns))
        return [name for name in self.keep if present.isdisjoint(map(fold, self._spellings(name)))]

    def _check_kept(self, columns: Collection[str]) -> None:
        for name in self._not_kept(columns):
            raise InputError(f"--keep names '{name}', which the data lacks. {suggest(name, columns)}")


@dataclass
class FileRows(NewRows):
    source: Path | pd.DataFrame

    def __post_init__(self) -> None:
        super().__post_init__()
        self.notes: list[str] = []
        if self.detector.sites:
            first = next(read_batches(self.source, {}, **self.options))
            self._choose_site(renamed_batch(first, self.rename, []).file_columns)

    def warnings(self) -> list[str]:
        return [*self.notes, *(warning for _, warning in self.gaps.findings())]

    def _batches(self) -> Iterator[InputBatch]:
        kinds, columns = with_old_names(self.gaps.encoder.kinds, self.rename), dict[str, None]()
        for written in read_batches(self.source, kinds, size=self.size, notes=self.notes, **self.options):
            columns |= dict.fromkeys(written.file_columns)
            batch = renamed_batch(written, self.rename, self.gaps.encoder.columns)
            self.gaps.add(batch)
            if self._is_one_table:  # before any row goes to standard output
                if batch.is_json and self._lacks_any(columns, batch.file):
                    self._read_ahead(columns)
                self._check(columns, self.gaps.check_columns)
            yield batch
        # Only now, since a column may first appear in a later file.
        self._check(columns, self.gaps.check)

    def _lacks_any(self, columns: Collection[str], file: str) -> bool:
        present = self.gaps.columns[file]
        has_none = present.isdisjoint(map(fold, self.gaps.encoder.columns))
        return has_none or not present.issuperset(map(fold, self.required)) or bool(self._not_kept(columns))

    def _read_ahead(self, columns: dict[str, None]) -> None:
        """A key of JSON may first appear on the last line, so this adds later lines' keys until none is lacking."""
        for later in read_batches(self.source, {}, **self.options):
            columns |= dict.fromkeys(later.file_columns)
            names = renamed_columns(later.file_columns, self.rename, later.file)
            self.gaps.columns[later.file].update(map(fold, names))
            if not self._lacks_any(columns, later.file):
                return

    @property
    def _is_one_table(self) -> bool:
        return isinstance(self.source, Path) and list(self.gaps.rows) == [self.source.name] and self.source.is_file()

    def _check(self, columns: Collection[str], check: Callable[[list[str]], None]) -> None:
        with blaming(str(self.source) if isinstance(self.source, Path) else "The rows"):
            check(self.required)
            self._check_kept(columns)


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


def _traces(
    batches: Iterable[InputBatch], written: Callable[[InputBatch], pd.DataFrame], site: SiteCard, columns: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each whole window, with the number and kept cells of its first row. A window may span batches, but not files."""
    found = False
    for _, of_file in groupby(batches, key=lambda batch: batch.file):
        left = left_cells = None
        for batch in of_file:
            frame = pd.concat([left, batch.frame.rename(columns=fold)])
            cells = pd.concat([left_cells, written(batch)])
            events = np.arange(len(frame) - len(frame) % site.window).reshape(-1, site.window)
            left, left_cells = frame.iloc[events.size :], cells.iloc[events.size :]
            if len(events):
                found = True
                traces = describe(frame, list(frame.columns), events).set_axis(frame.index[events[:, 0]])
                yield (
                    traces.reindex(columns=[fold(name) for name in columns], fill_value=np.nan),
                    cells.iloc[events[:, 0]],
                )
    if not found:
        raise InputError(f"A trace of {site.name} takes {site.window} rows of one file, and there are fewer.")
