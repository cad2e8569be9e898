"""A results folder, opened."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.core.errors import InputError
from fedbench.results import format_1
from fedbench.results.folder import settle
from fedbench.results.format import MANIFEST, is_index, read_json
from fedbench.results.sweep import read_cells


@dataclass
class Results:
    """What a run or a search wrote. `fedbench.run` returns one, and `Results(folder)` opens an earlier one.

    Each table is read when it is first asked for, and then kept. A value that is undefined is NaN, never 0.

    Args:
        folder: The results folder, which holds `study.json`. A string will do.
        cached: How many trainings came from the cache, in the call that returned this. 0 for an opened folder.
        trainings: How many trainings that call needed, cached or not. 0 for an opened folder.

    Attributes:
        folder, cached, trainings: As given, with `folder` as a `Path`.
        manifest: `study.json` as a dict. It has the study's `name`, `title`, `seeds`, `claims` and `notes`, and
            `tuning`, which is None unless this was a search. `report` has `baseline`, `columns` and `confusion`.
            `variants` gives each variant's `settings`, its method's `facts`, its `data`, its `classes` and its
            `plugins`.
            An older format is given these keys too.

    Raises:
        InputError: A `ValueError`, if `study.json` is missing, damaged, or from a newer fedbench.

    Example:
        >>> results = Results("results/compare/synthetic")
        >>> results.manifest["seeds"]
        [0, 1, 2, 3, 4]
        >>> results.table()[["accuracy", "macro_f1"]]
    """

    folder: Path
    cached: int = 0
    trainings: int = 0

    def __post_init__(self) -> None:
        self.folder = Path(self.folder)
        settle(self.folder)
        if is_index(self.folder):
            raise InputError(f"'{self.folder}' holds results on several data sets. Open the folder of one, inside it.")
        self.manifest: dict[str, Any] = read_json(self.folder / MANIFEST)
        if self.manifest["format"] == 1:
            self.manifest = format_1.with_facts(self.manifest, lambda: self.metrics)
        self.manifest.setdefault("report", {"baseline": None, "columns": [], "confusion": None})

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`results.csv`: the final results on test rows, with a row for each value.

        Returns:
            The columns `variant`, `seed`, `scope`, `metric` and `value`. A scope is `all`, `class:NAME`,
            `client:NAME` or `domain:NAME`. A real site's own counts are in `site:NAME` and `site:NAME/ATTACK`.
            An attack that `data.unseen` kept out has `unseen:ATTACK`.
            Rates are fractions. A run that failed has no rows.

        Raises:
            FileNotFoundError: If the file has been removed.

        Example:
            >>> results.metrics.query("scope == 'class:dos' and metric == 'recall'")
        """
        return self._read("results")

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """`rounds.csv`: each training round by round, before any calibration or threshold.

        Returns:
            The columns `variant`, `seed`, `round` (from 1), `part`, `scope`, `metric` and `value`. The parts
            `validation` and `test` score the model on those rows. `train` has what training itself counted, such as
            its loss and the bytes so far. A model that is fitted at once has no rows.

        Raises:
            FileNotFoundError: If the file has been removed.

        Example:
            >>> curves = results.rounds.query("part == 'test' and scope == 'all' and metric == 'accuracy'")
            >>> curves.pivot_table("value", index="round", columns="variant")
        """
        return self._read("rounds")

    @cached_property
    def timings(self) -> pd.DataFrame:
        """`timings.csv`: measured times. A training from the cache keeps those of the run that made it.

        Returns:
            The columns `variant`, `seed`, `metric` and `value`. The metrics are `train_seconds`,
            `train_cpu_seconds` and `inference_ms_per_row`.

        Raises:
            FileNotFoundError: If the file has been removed.

        Example:
            >>> results.timings.pivot_table("value", index="variant", columns="metric")
        """
        return self._read("timings")

    @cached_property
    def claims(self) -> pd.DataFrame:
        """`claims.csv`: a row for each of the study's claims, in its order.

        Returns:
            The columns `claim` (its words), `published` (NaN unless the data is the paper's), `measured` (the mean
            over seeds), `low` and `high` (its 95% t-interval), `seeds` (how many had a value) and `verdict`, which
            is `holds`, `does not hold` or `inconclusive`.

        Raises:
            FileNotFoundError: If the file has been removed.

        Example:
            >>> results.claims.query("verdict != 'holds'")["claim"].tolist()
        """
        return self._read("claims")

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """`sweep.csv`: the swept values of each variant, in the study's order.

        Returns:
            The columns `variant` and `base` (the name that it was written under), then one for each swept key. A
            column of numbers is numeric. Any other is text, with values as in YAML, such as `[64, 32]` or `null`.
            A cell is NaN where the variant was not swept over the key. Without a sweep, there are no rows.

        Example:
            >>> results.sweep.join(results.table()["macro_f1"], on="variant")
        """
        table = read_cells(self.folder)
        for key in table.columns[2:]:
            with suppress(ValueError):
                table[key] = pd.to_numeric(table[key])
        return table

    @property
    def titles(self) -> dict[str, str]:
        """Each variant's `title`, or its name where it has none. A swept variant has the title of its base.

        Example:
            >>> results.table().rename(index=results.titles)
        """
        return {name: variant.get("title", name) for name, variant in self.manifest["variants"].items()}

    @property
    def data_name(self) -> str:
        """The data's name in `datasets`, or else the first variant's, after "synthetic " if fedbench generated it.

        Example:
            >>> Results("results/compare/flows").data_name
            'flows'
        """
        card = next(iter(self.manifest["variants"].values()))["data"]
        name = str(self.manifest.get("dataset", card["name"]))
        return f"synthetic {name}" if card["synthetic"] else name

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The runs that failed, in the study's order.

        Returns:
            A dict for each, with its `variant`, its `seed` and the `reason`, a sentence. Empty if all finished.

        Example:
            >>> {failure["variant"] for failure in results.failures}
            set()
        """
        return list(self.manifest["failures"])

    def table(self, scope: str = "all", statistic: str = "mean") -> pd.DataFrame:
        """One scope's results, summarised over the seeds that have a value.

        Args:
            scope: `all`, `class:NAME`, `client:NAME`, `domain:NAME` or `unseen:NAME`. One that the results lack
                gives an empty table.
            statistic: `mean`, `std` (NaN for one seed), or another of pandas' aggregations, such as `min`.

        Returns:
            A row for each variant that has the scope, in the study's order, and a column for each metric. A cell is
            NaN where the variant lacks the metric.

        Raises:
            AttributeError: If pandas knows no such statistic.

        Example:
            >>> results.table().at["rf", "macro_f1"]
            >>> results.table("class:dos", "std")["recall"]
        """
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
