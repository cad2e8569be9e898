"""A results folder, opened."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.results import format_1
from fedbench.results.format import MANIFEST, read_json


@dataclass
class Results:
    """`Results(folder)` opens what an earlier run wrote."""

    folder: Path
    cached: int = 0  # of the trainings of the call that returned this, how many came from the cache
    trainings: int = 0

    def __post_init__(self) -> None:
        self.folder = Path(self.folder)
        self.manifest: dict[str, Any] = read_json(self.folder / MANIFEST)
        if self.manifest["format"] == 1:
            self.manifest = format_1.with_facts(self.manifest, lambda: self.metrics)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`results.csv`."""
        return self._read("results")

    @cached_property
    def rounds(self) -> pd.DataFrame:
        return self._read("rounds")

    @cached_property
    def timings(self) -> pd.DataFrame:
        return self._read("timings")

    @cached_property
    def claims(self) -> pd.DataFrame:
        return self._read("claims")

    @property
    def data_name(self) -> str:
        card = next(iter(self.manifest["variants"].values()))["data"]
        return f"synthetic {card['name']}" if card["synthetic"] else str(card["name"])

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The `variant`, `seed` and `reason` of each run that failed."""
        return list(self.manifest["failures"])

    def table(self, scope: str = "all", statistic: str = "mean") -> pd.DataFrame:
        """Variants by metrics: the `mean` or `std` over seeds."""
        rows = self.metrics[self.metrics["scope"] == scope]
        table = rows.groupby(["variant", "metric"])["value"].agg(statistic).unstack()
        return table.reindex(index=rows["variant"].unique(), columns=rows["metric"].unique())

    def _read(self, name: str) -> pd.DataFrame:
        # A variant may be called "NA" or "1".
        numbers = ("value", "published", "measured", "low", "high")
        return pd.read_csv(
            self.folder / f"{name}.csv",
            dtype={"variant": str, "claim": str} | dict.fromkeys(numbers, float),
            keep_default_na=False,
            na_values={column: [""] for column in numbers},
        )
