"""The columns that sites agree on, and the encoder that needs nothing more."""

from typing import Self

import pandas as pd

from fedbench.core.settings import Section
from fedbench.data.columns import is_text
from fedbench.data.encoding import Encoder, Feature, is_literal
from fedbench.data.reading import fold
from fedbench.data.reading.columns import has_meaningful_case

BELOW_ANY_LOG = -1024.0  # where a missing number goes, so that a tree can tell it from all others


class Column(Section):
    name: str
    text: bool = False
    cased: bool = False  # these two are as in `Feature`
    literal: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if not is_text(column):
            return cls(name=str(column.name))
        values = column.cat.categories.tolist()
        cased = len(set(map(fold, values))) < len(values)
        return cls(name=str(column.name), text=True, cased=cased, literal=is_literal(values))

    def feature(self, log: bool = True) -> Feature:
        """A text column's code, or a number, with no fill or scale."""
        if self.text:
            return Feature(
                name=self.name, column=self.name, kind="code", hashed=True, cased=self.cased, literal=self.literal
            )
        return Feature(name=self.name, column=self.name, kind="log" if log else "number")


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """Sorted, so that the order of a file's columns changes no result."""
    return [Column.of(frame[name]) for name in sorted(frame.columns, key=fold)]


def fixed_encoder(columns: list[Column]) -> Encoder:
    """Signed logarithms and hashed categories. Only names and types have a say in it, so it costs no ε."""
    return Encoder(features=tuple(map(_fixed_feature, columns)))


def _fixed_feature(column: Column) -> Feature:
    if column.text:  # one row can change `cased` and `literal`, so only the name counts
        return Column(name=column.name, text=True, cased=has_meaningful_case(column.name)).feature()
    return column.feature().model_copy(update={"fill": BELOW_ANY_LOG})
