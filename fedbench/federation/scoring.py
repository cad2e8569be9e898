"""A round's scores: each site counts on its own held-out rows, and the server sees the sum."""

from collections.abc import Callable

import numpy as np

from fedbench.core.arrays import Array, Floats
from fedbench.core.errors import DivergedError
from fedbench.evaluation.metrics import Metrics, Scoped, Scores, ranking, ratio, summarise
from fedbench.evaluation.tally import Tally, flat_size, tally_groups
from fedbench.federation import sums
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.plan import Job
from fedbench.federation.rows import HeldOut
from fedbench.federation.score_grid import CELLS, count_on_grid

SCORE = "score"
PARTS = ("validation", "test")


def count(job: Job, rows: HeldOut, logits_of: Callable[[HeldOut], Array], masked: bool = False) -> Reply:
    """The site's half: a tally for each group of held-out rows, or, without probabilities, counts by score."""
    logits = logits_of(rows) if len(rows.y) else np.empty((0, len(job.classes)))
    if job.model.probabilistic:
        return sums.dense(_finite(tally_groups(rows.y, logits, rows.ends).ravel()))
    if masked or job.real:
        return sums.dense(count_on_grid(rows, _finite(logits[:, 1] - logits[:, 0])))
    # Every distinct score is a cell. Coarser cells would make ties, and so change the AUC.
    cells, cell = np.unique(_finite(ranking(Scores.of(logits), 1)).view(np.int64), return_inverse=True)
    group = np.searchsorted(rows.ends, np.arange(len(rows.y)), "right")
    counts = np.zeros((2 * len(rows.ends), len(cells)), np.int64)
    np.add.at(counts, (2 * group + rows.y, cell), 1)
    return sums.sparse(cells, list(counts))


def _finite(values: Floats) -> Floats:
    """The site knows that the model is at fault. The server would blame the reply, and go on without these rows."""
    if not np.isfinite(values).all():
        raise DivergedError("The model's outputs are not finite.")
    return values


def score(job: Job, link: Link, round: int, model: Arrays, masked: bool = False) -> dict[str, Scoped]:
    """The server's half: the metrics by part and scope."""
    groups = len(PARTS), max(1, len(job.domains))
    if job.model.probabilistic:
        size = groups[0] * groups[1] * flat_size(len(job.classes))
        total = link.total(Request(SCORE, round, size, counted=False, arrays=model))
        return _by_scope(job, total.reshape(*groups, -1), lambda flat: summarise(Tally.of(flat), job.classes))
    if masked or job.real:
        total = link.total(Request(SCORE, round, groups[0] * groups[1] * 2 * CELLS, counted=False, arrays=model))
        return _by_scope(job, total.reshape(*groups, 2, CELLS), _auc)
    total = link.total(Request(SCORE, round, counted=False, columns=2 * groups[0] * groups[1], arrays=model))
    scores = total[:, 0].view(np.float64)
    return _by_scope(job, total[np.argsort(scores), 1:].T.reshape(*groups, 2, -1), _auc)


def _by_scope(job: Job, counts: Array, measure: Callable[[Array], Metrics]) -> dict[str, Scoped]:
    """`counts` is parts by domains by whatever `measure` takes."""
    return {
        part: {"all": measure(own.sum(0))} | {scope: measure(own[d]) for d, scope in enumerate(job.domains)}
        for part, own in zip(PARTS, counts, strict=True)
    }


def _auc(counts: Floats) -> Metrics:
    """From the normal rows and the attacks at each score, ascending. Before a threshold, only ranks can be judged."""
    normal, attacks = counts
    wins = attacks @ (normal.cumsum() - normal / 2)
    return {"auc": float(ratio(wins, normal.sum() * attacks.sum()))}
