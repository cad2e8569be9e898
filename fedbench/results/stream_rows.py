"""New rows from a stream. It may never end, so what a file is told at its end is told on the way."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fedbench.core.errors import InputError, blaming
from fedbench.data.reading import ColumnKind, InputBatch, fold
from fedbench.data.reading.stream import Stream, Wanted
from fedbench.data.renaming import renamed_batch, renamed_columns, with_old_names
from fedbench.data.wording import listed
from fedbench.results.gaps import Gaps
from fedbench.results.new_rows import NewRows

LARGER = 8  # than a file's batches: each has a fixed cost, and a stream must keep up
RECENT_ROWS = 10_000  # counts start again after these, or a month of sound rows would hide a broken hour
QUIET_SECONDS = 600.0  # before the same warning comes again


@dataclass
class StreamRows(NewRows):
    stream: Stream
    warned_at: dict[tuple[str, str], float] = field(default_factory=dict)

    def _batches(self) -> Iterator[InputBatch]:
        events: dict[str, ColumnKind] = {name: "number" for site in self.detector.sites for name in site.columns}
        kinds = with_old_names(events or self.detector.encoder.kinds, self.rename)
        wanted = Wanted(kinds, [each for name in self.keep for each in self._spellings(name)], self._check_columns)
        for written in self.stream.batches(wanted, LARGER * self.size, self.options):
            batch = renamed_batch(self._of_site(written), self.rename, self.gaps.encoder.columns)
            if self.gaps.rows.total() >= RECENT_ROWS:
                self.gaps = Gaps(self.gaps.encoder)
            self.gaps.add(batch)
            self._warn()
            yield batch

    def _of_site(self, batch: InputBatch) -> InputBatch:
        """Only the header tells the site of a model of traces, so all its sites' columns are read."""
        if not self.site:
            return batch
        own = list(with_old_names(self.gaps.encoder.kinds, self.rename))
        unreadable = {name: count for name, count in batch.unreadable.items() if name in own}
        examples = {name: batch.examples[name] for name in unreadable}
        return replace(batch, frame=batch.frame[own], unreadable=unreadable, examples=examples)

    def _warn(self) -> None:
        for subject, warning in self.gaps.findings():
            if subject not in self.warned_at or time.monotonic() - self.warned_at[subject] >= QUIET_SECONDS:
                self.warned_at[subject] = time.monotonic()
                self.stream.say(warning)

    def _check_columns(self, written: Sequence[str], may_grow: bool) -> None:
        """JSON leaves out a key without a value, so its first lines must have only what no training row lacked."""
        names = renamed_columns(written, self.rename, self.stream.name)
        with blaming(self.stream.name):
            if self.detector.sites and not self.site:
                self._choose_site(names)
            encoder, present = self.gaps.encoder, set(map(fold, names))
            lacking = [name for name in self.required if fold(name) not in present]
            if present.isdisjoint(map(fold, encoder.columns)):
                lacking = encoder.columns
            elif may_grow:
                lacking = [name for name in lacking if name in encoder.shares and not encoder.shares[name][0]]
            if lacking:
                raise InputError(
                    f"The model needs columns that the data lacks: {', '.join(lacking)}. "
                    "Send them, or if they have other names, set data.rename."
                )
            if not may_grow:
                self._check_kept(written)
        if absent := self._not_kept(written):
            self.stream.say(f"Warning: --keep names {listed(absent, quoted=True)}, which no line has had so far.")
