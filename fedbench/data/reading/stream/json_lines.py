"""A stream of JSON lines as batches of cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from fedbench.data.reading.cells import fold
from fedbench.data.reading.records import NOT_AN_OBJECT, json_batch, json_record
from fedbench.data.reading.sheet import Reading
from fedbench.data.reading.stream import headers
from fedbench.data.reading.stream.arrived import Arrived
from fedbench.data.reading.stream.skips import BadLines


class JsonLines:
    def __init__(self, wanted: headers.Wanted, bad: BadLines, reading: Reading) -> None:
        self.wanted, self.bad, self.reading = wanted, bad, reading
        self.names: dict[str, str] = {}  # only the wanted keys, since a stream may bring new ones for ever
        self.respelled: set[str] = set()  # those that have had their note

    def is_whole(self, line: str) -> bool:
        return json_record(line) is not None

    def can_take(self, lines: Sequence[str]) -> bool:
        return True

    def feed(self, lines: Sequence[str], first: int) -> Iterator[Arrived]:
        records, numbers, keys = [], [], dict[str, object]()
        for number, line in enumerate(lines, first):
            record = json_record(line)
            if record is not None:
                records.append(record)
                numbers.append(number)
                keys.update(record)
            elif line.strip():
                self.bad.add(number, line, NOT_AN_OBJECT)
        rows, is_first = self.bad.row_numbers(np.array(numbers)), not self.names
        for key in keys:
            self._learn(key)
        if records and is_first:
            self.wanted.check(list(self.names.values()), True)
        if records:
            yield Arrived(json_batch(records, list(self.names.values())), rows, ",", points=True)

    def finish(self) -> Iterator[Arrived]:
        if self.names:
            self.wanted.check(list(self.names.values()), False)
        return iter(())

    def _learn(self, key: str) -> None:
        """As in a file, the first spelling of a key is the column."""
        name = fold(key)
        if name in self.wanted.names and self.names.setdefault(name, key) != key and name not in self.respelled:
            self.respelled.add(name)
            self.reading.note(f"the key {key!r} is not read, since {self.names[name]!r} came first. Spell them alike.")
