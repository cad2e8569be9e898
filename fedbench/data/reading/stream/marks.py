"""The decimal marks of a stream, whose columns cannot be looked at whole."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pyarrow as pa

from fedbench.data.reading.cells import fold, matches
from fedbench.data.reading.decimals import decimal_marks
from fedbench.data.reading.scan import unique_names
from fedbench.data.reading.sheet import ColumnKind, Reading, Sheet
from fedbench.data.reading.stream.formats import Arrived

_MARKED = r"[^a-zA-Z]*[.,]\d[^a-zA-Z]*([eE][+-]?\d+| [KMGT] *)?"
_SURVEYED = r".*(,|\.\d{3}\.\d{3}).*"  # as in a file, only these cells or semicolons make the point doubtful


class DecimalMarks:
    """A column's mark is settled, as a file's is, by the first lines in which it has one. Then it stays."""

    def __init__(self, kinds: Mapping[str, ColumnKind], reading: Reading) -> None:
        self.numeric = {fold(name) for name, kind in kinds.items() if kind == "number"}
        self.reading = reading
        self.settled: dict[str, str] = {}

    def of(self, arrived: Arrived) -> Callable[[int], str]:
        """The mark at each place of the batch."""
        names = [fold(name) for name in unique_names(arrived.batch.names, self.reading.header)]
        if given := self.reading.options.get("decimal"):
            return lambda place: given
        new = {}
        for place, name in enumerate(names):
            is_open = name in self.numeric and name not in self.settled
            if is_open and (place in arrived.batch.text or not arrived.points):
                cells = arrived.batch.meaning(arrived.batch.cells[place])
                text = (cells.field("strings") if pa.types.is_struct(cells.type) else cells).unique()
                if matches(text, _MARKED).any():
                    new[place] = text
        if new:
            mark = self._found(arrived, new)
            self.settled |= {names[place]: mark(place) for place in new}
        return lambda place: self.settled.get(names[place], ".")

    def _found(self, arrived: Arrived, new: Mapping[int, pa.Array]) -> Callable[[int], str]:
        reading, commas = self.reading, set(self.settled.values()) == {","}
        if commas:
            reading = replace(reading, options=reading.options | {"likely_decimal": ","})
        survey = arrived.delimiter == ";" or any(matches(text, _SURVEYED).any() for text in new.values())
        sheet = Sheet(lambda _: iter([arrived.batch]), arrived.delimiter, survey, arrived.points)
        return decimal_marks(sheet, reading, lambda place, _: "number" if place in new else "text")
