"""The decimal marks of a stream, whose columns cannot be looked at whole."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from fedbench.data.reading.cells import DECIMAL_SIGNS, EITHER_WAY, fold, matches
from fedbench.data.reading.decimals import decimal_marks
from fedbench.data.reading.scan import unique_names
from fedbench.data.reading.sheet import ColumnKind, Reading, Sheet
from fedbench.data.reading.stream.arrived import Arrived

_MARKED = r"[^a-zA-Z]*[.,]\d[^a-zA-Z]*([eE][+-]?\d+| [KMGT] *)?"
_SURVEYED = r".*(,|\.\d{3}\.\d{3}).*"  # as in a file, only these cells or semicolons make the point doubtful
_OTHER = {".": ",", ",": "."}
_NONE = pa.array([], pa.string())
SETTLING_LEAD = 3  # clear cells, more than show the other mark
MOST_CELLS = 100  # with a mark; they settle it even without that lead, which bounds what is kept


class DecimalMarks:
    """A column is read as a file of its lines so far would be, until several cells agree. Then its mark stays."""

    def __init__(self, kinds: Mapping[str, ColumnKind], reading: Reading) -> None:
        self.kinds = {fold(name): kind for name, kind in kinds.items()}
        self.open = {name for name, kind in self.kinds.items() if kind in ("number", "code")}
        self.reading = reading
        self.marks: dict[str, str] = {}
        self.earlier: dict[str, pa.Array] = {}  # each column's first cells with a mark
        self.told: set[str] = set()

    def of(self, arrived: Arrived) -> Callable[[int], str]:
        """The mark at each place of the batch."""
        names = [fold(name) for name in unique_names(arrived.batch.names, self.reading.header)]
        if given := self.reading.options.get("decimal"):
            return lambda place: given
        if marked := self._marked(arrived, names):
            alone = {place: self._despite_slip(cells, arrived.delimiter) for place, cells in marked.items()}
            ruled = self._by_file_rule(arrived, names, {k: cells for k, cells in marked.items() if not alone[k]})
            for place, cells in marked.items():
                self._take(names[place], alone[place] or ruled(place), cells)
        return lambda place: self.marks.get(names[place], ".")

    def _marked(self, arrived: Arrived, names: Sequence[str]) -> dict[int, pa.Array]:
        """For each open column that has a mark in this batch, all its cells with one so far."""
        marked = {}
        for place, name in enumerate(names):
            if name in self.open and (place in arrived.batch.text or not arrived.points):
                cells = arrived.batch.meaning(arrived.batch.cells[place])
                text = cells.field("strings") if pa.types.is_struct(cells.type) else cells
                if matches(text.unique(), _MARKED).any():
                    marked[place] = pa.concat_arrays(
                        [self.earlier.get(name, _NONE), text.filter(matches(text, _MARKED))]
                    )
        return marked

    def _despite_slip(self, cells: pa.Array, delimiter: str) -> str | None:
        """The expected mark, if one cell alone speaks against it. A file may be refused then, but a stream goes on."""
        expected = self.reading.options.get("likely_decimal") or (None if delimiter == ";" else ".")
        if not expected or len(cells) < 2:
            return None
        other = _OTHER[expected]
        holding = cells.filter(matches(cells, f".*[{other}].*"))
        return expected if len(holding) == _clear(holding, other) == _clear(cells, other) == 1 else None

    def _by_file_rule(
        self, arrived: Arrived, names: Sequence[str], marked: Mapping[int, pa.Array]
    ) -> Callable[[int], str]:
        reading = replace(self.reading, notes=[])
        settled = [name for name in self.marks if name not in self.open and self.kinds[name] == "number"]
        if {self.marks[name] for name in settled} == {","}:
            reading = replace(reading, options=reading.options | {"likely_decimal": ","})
        earlier = replace(arrived.batch, cells=[self.earlier.get(name, _NONE) for name in names])
        survey = arrived.delimiter == ";" or any(matches(cells, _SURVEYED).any() for cells in marked.values())
        sheet = Sheet(lambda _: iter([earlier, arrived.batch]), arrived.delimiter, survey, arrived.points)
        mark = decimal_marks(sheet, reading, lambda place, _: self.kinds[names[place]] if place in marked else "text")
        self._tell_once(reading.notes)
        return mark

    def _take(self, name: str, mark: str, cells: pa.Array) -> None:
        if self.marks.get(name, mark) != mark:
            self.reading.note(f"'{name}' has the decimal mark '{mark}' from here on. To fix one, set data.decimal.")
        self.marks[name], self.earlier[name] = mark, pa.concat_arrays([cells[:MOST_CELLS]])  # a copy frees the rest
        if len(cells) >= MOST_CELLS or _clear(cells, mark) - _clear(cells, _OTHER[mark]) >= SETTLING_LEAD:
            self.open.remove(name)

    def _tell_once(self, notes: Collection[str]) -> None:
        self.reading.notes.extend(note for note in notes if note not in self.told)
        self.told.update(notes)


def _clear(cells: pa.Array, mark: str) -> int:
    """How many cells show this decimal mark, as 0,5 does and 1,234 does not."""
    doubtful = matches(cells, f" *({'|'.join(EITHER_WAY.values())}) *")
    return int((matches(cells, f" *({DECIMAL_SIGNS[mark]}) *") & ~doubtful).sum())
