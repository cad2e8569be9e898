"""The values in new rows that a model cannot use, against their share in training."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import sqrt

from fedbench.core.errors import InputError
from fedbench.data.encoding import MISSING, Encoder, Feature
from fedbench.data.reading import InputBatch, fold
from fedbench.data.wording import listed

LEAST_RISE = 0.01  # in a share, to be worth a warning
ASSUMED_SHARE = 0.1  # where a model does not record training's


class Gaps:
    """Counts batches as they pass, by file, so that one blank file shows among many sound ones."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.rows = Counter[str]()
        self.columns: dict[str, set[str]] = defaultdict(set)  # each file's, folded
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by column and fault, then by file
        self.examples: dict[tuple[str, str], str] = {}

    def add(self, batch: InputBatch) -> None:
        self.rows[batch.file] += len(batch.frame)
        self.columns[batch.file].update(map(fold, batch.file_columns))
        for name, column in batch.frame.items():
            missing, unseen = self.encoder.gaps(column, name)
            words = batch.unreadable.get(name, 0)
            for fault, count in {"missing": missing.sum() - words, "unseen": unseen.sum(), "unreadable": words}.items():
                self.counts[name, fault][batch.file] += int(count)
            if unseen.any() and (name, "unseen") not in self.examples:
                self.examples[name, "unseen"] = column[unseen].mode().iloc[0][:40]
            if words:
                self.examples.setdefault((name, "unreadable"), batch.examples[name])

    def check_columns(self, required: list[str]) -> None:
        for file, present in self.columns.items():
            if present.isdisjoint(map(fold, self.encoder.columns)):
                where = file if len(self.columns) > 1 else "the data"
                raise InputError(f"The model needs columns that {where} lacks: {', '.join(self.encoder.columns)}.")
        anywhere = set().union(*self.columns.values())
        if lacking := [name for name in required if fold(name) not in anywhere]:
            raise InputError(f"The model needs columns that the data lacks: {', '.join(lacking)}.")

    def check(self, required: list[str]) -> None:
        """Refuse what must be the wrong file, or the wrong column."""
        self.check_columns(required)
        for name in self.encoder.columns:
            words = self.counts[name, "unreadable"].total()
            if words > 1 and words + self.counts[name, "missing"].total() == self.rows.total():
                raise InputError(
                    f"'{name}' held numbers in training, but here it holds text such as "
                    f"'{self.examples[name, 'unreadable']}' in {words:,} cells, and no number."
                )

    def findings(self) -> Iterator[tuple[tuple[str, str], str]]:
        """Each warning, after its column and fault."""
        for name in self.encoder.columns:
            features = [feature for feature in self.encoder.features if feature.column == name]
            shares = self.encoder.shares.get(name) or _implied_shares(features)
            for fault, usual in zip(("missing", "unseen"), shares, strict=True):
                if files := self._files_beyond(self.counts[name, fault], ASSUMED_SHARE if usual is None else usual):
                    training = "an unrecorded share" if usual is None else f"{usual:.1%}"
                    found = self._describe(name, fault, files)
                    yield (name, fault), f"{found}, against {training} in training. Scores may be wrong."
            if self.counts[name, "unreadable"].total():
                found = self._describe(name, "unreadable", list(self.rows))
                yield (name, "unreadable"), f"{found}, and were scored as missing numbers."

        if blank := [f.column for f in self.encoder.features if f.kind == "code" and self._is_blank(f.column)]:
            warning = (
                f"Warning: {listed(blank, quoted=True)} had no value in any row. This model records nothing of its "
                "training rows, so it cannot tell whether that is usual. If not, scores may be wrong."
            )
            yield ("", "blank"), warning

    def _is_blank(self, name: str) -> bool:
        return self.counts[name, "missing"].total() == self.rows.total()

    def _files_beyond(self, counts: Counter[str], usual: float) -> list[str]:
        if _well_beyond(counts.total(), self.rows.total(), usual):
            return [file for file in self.rows if counts[file]]
        return [file for file, rows in self.rows.items() if _well_beyond(counts[file], rows, usual)]

    def _describe(self, name: str, fault: str, files: list[str]) -> str:
        count, rows = (sum(tally[file] for file in files) for tally in (self.counts[name, fault], self.rows))
        where = ""
        if len(files) < len(self.rows):
            where = f" in {', '.join(files[:3])}" + (f" and {len(files) - 3:,} more" if len(files) > 3 else "")
        example = f", such as '{self.examples[name, fault]}'" if (name, fault) in self.examples else ""
        return f"Warning: {count:,} of {rows:,} values of '{name}'{where} are {fault} ({count / rows:.1%}{example})"


def _well_beyond(count: int, rows: int, usual: float) -> bool:
    """Twice the usual share, or halfway from it to all rows, and by more than chance gives in so few rows."""
    rise, chance = count / rows - usual, 3 * sqrt(usual * (1 - usual) / rows)
    return rise > max(LEAST_RISE, min(usual, (1 - usual) / 2), chance)


def _implied_shares(features: list[Feature]) -> tuple[float | None, float | None]:
    """The missing and unseen shares of a model that records none. A standardised 0/1 feature's shift is its share."""
    first = features[0]
    if first.kind in ("number", "log"):
        return None, 0
    if first.kind == "code":  # text is often mostly missing, so only a blank column gets a warning
        return 1, 0
    known = {category for feature in features for category in feature.categories}
    if first.kind == "ordinal":
        return None if MISSING in known else 0, 0
    if not first.shift:  # min-max scaling
        return None, None
    shares = {feature.categories[0]: feature.shift for feature in features if feature.kind == "one_of"}
    others = [feature.shift for feature in features if feature.kind == "none_of"]
    rest = max(0, 1 - sum(shares.values()))  # which missing values are part of, unless they have a feature
    return shares.get(MISSING, None if rest > LEAST_RISE else 0), others[0] if others else rest
