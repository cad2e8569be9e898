"""A data set's rows in time: which columns tell it, in which zone, and whose traffic can be counted by the day."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from fedbench.core.errors import InputError, suggest
from fedbench.data.columns import find_column, is_text
from fedbench.data.dataset import Dataset
from fedbench.data.reading import InputTable, fold
from fedbench.data.settings import Data
from fedbench.data.times import in_zone, read_times, without_zone
from fedbench.data.unlike import by_site, require_everywhere
from fedbench.data.wording import listed

LEAST_TRAFFIC = 0.95  # the share of a site's rows that must be in use, for its alarms to be counted by the day


def with_times(dataset: Dataset, table: InputTable, settings: Data, by_sites: bool) -> Dataset:
    """Add each row's `time` where it is asked for, or where sites' alarms can be counted by the day."""
    card = dataset.card
    columns = [find_column(table.frame.columns, name, "data.time") for name in settings.time]
    found = [name for name, why in card.dropped.items() if why == "time"]
    # One that is 0 until some event, such as a reply, cannot order the rows.
    found = [name for name in found if is_text(table.frame[name]) or table.frame[name].min() > 0] or found
    if not columns and (len(found) == 1 or sorted(map(fold, found)) == ["date", "time"]):
        columns = sorted(found, key=fold)
    if (settings.split == "time" or settings.timezone) and not columns:
        key = "data.split=time" if settings.split == "time" else "data.timezone"
        choice = f" It could be: {', '.join(found)}." if found else ""
        if len(found) > 1 and len(table.files) > 1:
            choice += " If files name it differently, join the names with data.rename."
        raise InputError(f"{key} needs data.time, the column that orders the rows.{choice}")
    if settings.time or settings.split == "time" or settings.timezone:
        dataset = _timed(dataset, table, columns, settings)
    elif columns and by_sites and len(dataset.meta["site"].cat.categories) > 1:
        with suppress(InputError):  # nobody asked for them, so unclear times are no reason to stop
            dataset = _timed(dataset, table, columns, settings)
    if settings.split == "time" and dataset.meta["time"].hasnans:
        for column in columns:
            require_everywhere(table, column)
        lacking = dataset.meta["time"].isna().to_numpy()
        where = by_site(dataset.meta["site"], lacking)
        card.notes.append(f"Left out {lacking.sum():,} rows with no time in '{columns[0]}'{where}.")
        dataset = dataset.take(~lacking)
    return dataset


def _timed(dataset: Dataset, table: InputTable, columns: list[str], settings: Data) -> Dataset:
    frame, site, notes = table.frame[columns].loc[dataset.meta.index], dataset.meta["site"], dataset.card.notes
    times, dataset.card.timed = read_times(frame, columns, settings.time_format)
    local, zone = without_zone(frame, columns, settings.time_format), _zones(site, settings.timezone)
    for name in zone[local].dropna().unique():
        rows = local & (zone == name).to_numpy()
        times[rows] = in_zone(times[rows], name, notes)
    unknown = local & zone.isna().to_numpy()
    if unknown.any() and (pd.notna(times) & ~unknown).any():
        notes.append(
            f"Times without a zone count as UTC in {listed(site[unknown].unique(), quoted=True)}, while other rows "
            "have a zone. If that is wrong, set data.timezone."
        )
    return replace(dataset, meta=dataset.meta.assign(time=times))


def _zones(site: pd.Series, timezone: str | dict[str, str] | None) -> pd.Series:
    """Each row's zone, where one is set."""
    if not isinstance(timezone, dict):
        timezone = dict.fromkeys(site.cat.categories, timezone) if timezone else {}
    sites = {fold(name): name for name in site.cat.categories}
    for name in timezone:
        if fold(name) not in sites:
            raise InputError(
                f"data.timezone names the site '{name}', which the data lacks. {suggest(name, sites.values())}"
            )
    return site.map({sites[fold(name)]: zone for name, zone in timezone.items()})


def mark_partial_traffic(dataset: Dataset, rows_read: pd.Series) -> Dataset:
    """Mark the sites of whose `rows_read` too few are in use. Nothing says that the rest are like those."""
    site = dataset.meta["site"]
    used = site.value_counts(sort=False)
    partial = [name for name, rows in used.items() if 0 < rows < LEAST_TRAFFIC * rows_read[name]]
    if not partial:
        return dataset
    shares = listed(f"'{name}' ({used[name] / rows_read[name]:.0%})" for name in partial)
    dataset.card.warnings.append(
        f"False alarms a day are withheld for {shares}: only that share of the traffic is labelled and in use."
    )
    return replace(dataset, meta=dataset.meta.assign(partial=site.isin(partial)))
