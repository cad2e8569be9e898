"""What one site adds to the answer: counts of its own rows, which it can give without giving up a row."""

from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Ints
from fedbench.core.classes import Classes
from fedbench.evaluation.metrics import Metrics, Scoped, Scores

SITE = "site:"  # begins `site:SITE` and `site:SITE/ATTACK`


class SiteLabels(NamedTuple):
    """One part of a site's rows, without their features."""

    y: Ints  # each row's class in the task
    labels: Array | pd.Categorical  # its class as the input names it, which a binary task merges


def site_results(
    name: str,
    classes: Classes,
    train: SiteLabels,
    validation: SiteLabels,
    test: SiteLabels,
    on_validation: Scores,
    on_test: Scores,
) -> Scoped:
    """One site's counts under one model. An attack is caught if it raises any alarm, whatever the task.

    Args:
        name: The site's.
        classes: The task's. At least one must be normal.
        train, validation, test: The site's own rows. Any part may be empty.
        on_validation, on_test: What the site's model, calibrator and threshold made of those rows.

    Returns:
        `site:SITE` has `tp`, `fn`, `fp` and `tn` of the test rows, and the same four with `validation_` in front.
        Each attack with training or test rows here has a `site:SITE/ATTACK`, with `train_rows`, the test `rows`, and
        `tp`, those of them that were caught.
    """
    normal = classes.normal
    attack, alarm = test.y >= normal, on_test.predicted >= normal
    validated = _outcomes(validation.y >= normal, on_validation.predicted >= normal)
    scoped = {site_scope(name): _outcomes(attack, alarm) | {f"validation_{key}": n for key, n in validated.items()}}
    by_label = {
        "train_rows": _count_each(train.labels[train.y >= normal]),
        "rows": _count_each(test.labels[attack]),
        "tp": _count_each(test.labels[attack & alarm]),
    }
    for label in sorted({*by_label["train_rows"], *by_label["rows"]}):
        scoped[site_scope(name, label)] = {metric: counts.get(label, 0.0) for metric, counts in by_label.items()}
    return scoped


def _outcomes(attack: Array, alarm: Array) -> Metrics:
    counts = np.bincount(2 * attack + alarm, minlength=4)
    return dict(zip(("tn", "fp", "fn", "tp"), map(float, counts), strict=True))


def _count_each(labels: Array | pd.Categorical) -> dict[str, float]:
    return {str(label): float(rows) for label, rows in pd.Series(labels).value_counts().items() if rows}


def site_scope(site: str, attack: str | None = None) -> str:
    """A slash in either name is written as in a URL, so that the one between them is the only one."""
    names = [site] if attack is None else [site, attack]
    return SITE + "/".join(name.replace("%", "%25").replace("/", "%2F") for name in names)


def site_and_attack(scope: str) -> tuple[str, str | None]:
    """The names that `site_scope` was given."""
    site, slash, attack = scope.removeprefix(SITE).partition("/")
    return unquote(site), unquote(attack) if slash else None
