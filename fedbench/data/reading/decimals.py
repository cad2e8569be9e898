"""Decide whether 1.234 and 1,234 are about one or about a thousand."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from fedbench.data.reading.cells import DECIMAL_SIGNS, EITHER_WAY, keys, matches
from fedbench.data.reading.sheet import Batch, Reading


class Decimals:
    """The decimal mark of each column of one file.

    Values such as 0,5 or 1,234.5 can be read in only one way. A column follows its own such values, and
    failing those, the file's.
    """

    def __init__(self, reading: Reading, given: str | None) -> None:
        self.reading = reading
        self.file = given
        self.columns: dict[int, str] = {}

    def learn(self, batch: Batch) -> None:
        """Look at all of a batch's columns, so that reading only some of them changes no value."""
        if self.file or not batch.marks or (batch.marks == "." and not any(map(_has_comma, batch.cells))):
            return
        text = {
            place: keys(pc.unique(cells)) for place, cells in enumerate(batch.cells) if pa.types.is_string(cells.type)
        }
        signs = {place: _signs(cells) for place, cells in text.items()}
        self.columns = {place: max(".,", key=seen.__getitem__) for place, seen in signs.items() if seen}
        if self.columns:
            self.file = max(".,", key=list(self.columns.values()).count)
        elif not batch.grouped:
            for place, cells in text.items():
                self._refuse_doubt(batch.names[place], cells, "," if batch.marks == "." else ".,")

    def of(self, place: int) -> str:
        return self.columns.get(place) or self.file or "."

    def _refuse_doubt(self, name: str, cells: pa.Array, marks: str) -> None:
        doubtful = cells.filter(matches(cells, "|".join(EITHER_WAY[mark] for mark in marks)))
        if len(doubtful):
            raise self.reading.error(
                f"'{doubtful[0]}' in column '{name.strip()}' could have a decimal mark or a thousands "
                "separator, and no other value settles it. Name the decimal mark: "
                "data.decimal=. or data.decimal=,"
            )


def _has_comma(cells: pa.Array) -> bool:
    data = cells.buffers()[2] if pa.types.is_string(cells.type) else None
    return data is not None and b"," in data.to_pybytes()


def _signs(cells: pa.Array) -> Counter[str]:
    """How many distinct values show each mark to be the decimal one."""
    clear = ~matches(cells, "|".join(EITHER_WAY.values()))
    return +Counter({mark: int((matches(cells, sign) & clear).sum()) for mark, sign in DECIMAL_SIGNS.items()})
