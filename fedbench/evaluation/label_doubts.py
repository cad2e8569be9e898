"""The label check's rule: whose labels a model contradicts far more often than the same labels at other sites.

Labels are compared one class at a time. How often a model contradicts a class does not depend on how common the
class is, so a site with an unusual mix of classes is not doubted for that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fedbench.core.arrays import Ints
from fedbench.evaluation.metrics import NAN

FEWEST_ROWS = 20  # of a label at a site, to judge it or to compare with it
FEWEST_PEERS = 2  # with one, nothing says which of the two is right
MOST_ERRORS = 0.5  # a model that is wrong this often at the other sites is no witness
MARGIN, FACTOR = 0.1, 2  # far more: by this part of the other labels' share, and so many times as often
CHANCE = 0.001  # that a site's true share lies below the bound which is held against it

# Verdicts, as they are stored. After the first two, each is a reason why the check cannot tell.
DOUBTED, AGREES = "doubted", "agrees"
FEW_ROWS, FEW_PEERS, NOT_LEARNT = "few_rows", "few_peers", "not_learnt"
POOR_MODEL, NO_MODEL = "poor_model", "no_model"


class GroupCounts(NamedTuple):
    """What a model that was trained without some sites says of every site's training rows."""

    left_out: list[int]
    counts: Ints | None  # sites by their own label by the model's class; None if no model could be trained


class Finding(NamedTuple):
    """About one label at one site, or about the whole site if there was no model."""

    site: int
    label: int | None
    rows: int | None
    verdict: str
    disagreement: float = NAN  # the share of these rows to which the model gives another class
    expected: float = NAN  # the median of that share at the other sites
    called: int | None = None  # the commonest of those other classes


def judge_labels(groups: Sequence[GroupCounts]) -> list[Finding]:
    """A finding for each label that a site has, in the order of the sites."""
    return sorted(finding for group in groups for site in group.left_out for finding in _of_site(group.counts, site))


def _of_site(counts: Ints | None, site: int) -> list[Finding]:
    if counts is None:
        return [Finding(site, None, None, NO_MODEL)]
    others = np.delete(counts, site, axis=0)
    found = [_of_label(counts[site], others, site, label) for label in np.flatnonzero(counts[site].sum(1)).tolist()]
    return [finding._replace(verdict=POOR_MODEL) for finding in found] if _is_poor(others) else found


def _is_poor(others: Ints) -> bool:
    """Whether the model is wrong on most rows of the median site. Its word then counts for nothing."""
    sites = others[others.sum((1, 2)) >= FEWEST_ROWS]
    return bool(len(sites) and 1 - np.median(sites.trace(axis1=1, axis2=2) / sites.sum((1, 2))) >= MOST_ERRORS)


def _of_label(own: Ints, others: Ints, site: int, label: int) -> Finding:
    rows, contradicted = int(own[label].sum()), np.where(np.arange(len(own)) == label, 0, own[label])
    wrong = int(contradicted.sum())
    peers = others[others[:, label].sum(1) >= FEWEST_ROWS, label]
    expected = float(np.median(1 - peers[:, label] / peers.sum(1))) if len(peers) else NAN
    at_least = _at_least(wrong, rows)
    # Where 5% of the rows are attacks, a site that hides them all is contradicted on only 5% of its normal labels.
    could_hide = 1 - others[:, label].sum() / max(others.sum(), 1)
    stands_out = at_least > expected + MARGIN * could_hide
    if rows < FEWEST_ROWS:
        verdict = FEW_ROWS
    elif len(peers) < FEWEST_PEERS:
        verdict = FEW_PEERS
    elif stands_out and at_least > FACTOR * expected:
        verdict = DOUBTED
    elif stands_out or expected >= MOST_ERRORS or _is_given_to_anything(others.sum(0), label):
        verdict = NOT_LEARNT
    else:
        verdict = AGREES
    return Finding(site, label, rows, verdict, wrong / rows, expected, int(contradicted.argmax()) if wrong else None)


def _at_least(count: int, rows: int) -> float:
    """Clopper and Pearson's lower bound on a share."""
    return float(betaincinv(count, rows - count + 1, CHANCE)) if count else 0


def _is_given_to_anything(confusion: Ints, label: int) -> bool:
    """A model that calls everything normal agrees with every normal label, which shows nothing."""
    rest = np.delete(confusion, label, axis=0)
    return bool(rest[:, label].sum() >= MOST_ERRORS * rest.sum())
