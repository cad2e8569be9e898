"""Each real site's own counts, as it would send them."""

from fedbench.core.arrays import Ints
from fedbench.data.prepare import Prepared
from fedbench.evaluation.site_counts import SiteLabels, site_results
from fedbench.results.run_folder import Scored
from fedbench.runs.deciding import whose
from fedbench.runs.expand import Run


def add_site_results(run: Run, data: Prepared, scored: Scored) -> None:
    """A run that holds a site out counts only that one, since the others have no test rows."""
    on_validation = scored.detector.score(data.x[data.validation], whose(run, data).iloc[data.validation])
    parts = (run.partition.members(part) for part in (data.train, data.validation, data.test))

    def labelled(rows: Ints) -> SiteLabels:
        return SiteLabels(data.y[rows], data.meta["label"].array[rows])

    for name, train, validation, test in zip(run.partition.names, *parts, strict=True):
        if run.held_out in (None, name):
            rows = labelled(train), labelled(validation), labelled(test)
            scores = on_validation.take(validation - data.validation.start), scored.scores.take(test - data.test.start)
            scored.add(site_results(name, data.classes, *rows, *scores))
