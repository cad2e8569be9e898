"""What a site tells of a finished run, and the results that the coordinator makes of all sites' counts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pydantic import FiniteFloat

from fedbench.core.classes import Classes
from fedbench.core.settings import Section
from fedbench.data.prepare import Prepared
from fedbench.evaluation.metrics import Scoped, Scores, by_class, ratio, summarise
from fedbench.evaluation.site_counts import SiteLabels, site_and_attack, site_results, site_scope
from fedbench.evaluation.table import METRICS
from fedbench.evaluation.tally import Tally, flat_size, tally
from fedbench.federation.messages import MalformedError


class Counts(Section):
    tally: list[FiniteFloat]  # of its test rows, as `Tally.of` reads it
    alarms: dict[str, dict[str, FiniteFloat]]  # from `site_results`

    def check(self, site: str, labels: Classes, classes: Classes) -> None:
        """Raises `MalformedError`."""
        scopes = {site_scope(site), *(site_scope(site, name) for name in labels.names)}
        metrics = {metric for own in self.alarms.values() for metric in own}
        if len(self.tally) != flat_size(len(classes)) or self.alarms.keys() - scopes or metrics - METRICS.keys():
            raise MalformedError("has other counts than the site's own.")


def count(site: str, data: Prepared, on_validation: Scores, on_test: Scores) -> Counts:
    """The site's half."""
    counted, alarms = tally(data.y[data.test], on_test.p, on_test.predicted), {}
    if data.classes.normal:
        parts = (data.train, data.validation, data.test)
        train, validation, test = (SiteLabels(data.y[part], data.meta["label"].array[part]) for part in parts)
        alarms = site_results(site, data.classes, train, validation, test, on_validation, on_test)
    return Counts(tally=np.concatenate([np.ravel(part) for part in counted]).tolist(), alarms=alarms)


def metrics_from(counts: Mapping[str, Counts], classes: Classes) -> Scoped:
    """The coordinator's half. Scope `all` has each site's own test rows, as its own detector calls them."""
    total = Tally.of(np.sum([own.tally for own in counts.values()], axis=0))
    each, alarms = by_class(total.confusion), {scope: m for own in counts.values() for scope, m in own.alarms.items()}
    scoped = {"all": summarise(total, classes)}
    scoped |= {f"class:{name}": {m: float(each[m][c]) for m in each} for c, name in enumerate(classes.names)}
    scoped |= {scope: own for scope, own in _by_attack(alarms).items() if scope not in scoped}
    for site, own in counts.items():
        scoped[f"client:{site}"] = summarise(Tally.of(np.array(own.tally)), classes)
    return scoped | alarms


def _by_attack(alarms: Scoped) -> Scoped:
    """The share of each attack that is caught, for a binary task that merged them."""
    rows = [(site_and_attack(scope)[1], own.get("rows", 0), own.get("tp", 0)) for scope, own in alarms.items()]
    sums = pd.DataFrame(rows, columns=["attack", "rows", "tp"]).groupby("attack").sum()
    return {f"class:{name}": {"recall": float(ratio(tp, n)), "rows": float(n)} for name, n, tp in sums.itertuples()}
