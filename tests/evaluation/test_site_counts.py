"""A site's own counts, against rows counted by hand."""

import itertools

import numpy as np
import pandas as pd
import pytest

from fedbench.core.classes import BINARY, Classes
from fedbench.evaluation.metrics import Scores
from fedbench.evaluation.site_counts import SiteLabels, site_and_attack, site_results, site_scope
from fedbench.evaluation.table import METRICS


def called(predicted, classes):
    return Scores.of(np.eye(len(classes))[np.array(predicted, int)])


@pytest.mark.parametrize("kind", [np.array, pd.Categorical])
def test_a_binary_task_keeps_each_attacks_own_name(kind):
    def rows(labels):
        return SiteLabels(np.array([label != "ok" for label in labels.split()], int), kind(labels.split()))

    parts = rows("ok dos dos worm"), rows("ok ok dos"), rows("ok ok ok dos dos scan scan scan")
    found = site_results("north", BINARY, *parts, called([0, 1, 1], BINARY), called([0, 0, 1, 1, 1, 1, 0, 0], BINARY))
    validated = {"validation_tn": 1, "validation_fp": 1, "validation_fn": 0, "validation_tp": 1}
    assert found == {
        "site:north": {"tn": 2, "fp": 1, "fn": 2, "tp": 3} | validated,
        "site:north/dos": {"train_rows": 2, "rows": 2, "tp": 2},
        "site:north/scan": {"train_rows": 0, "rows": 3, "tp": 1},
        "site:north/worm": {"train_rows": 1, "rows": 0, "tp": 0},
    }
    assert {metric for metrics in found.values() for metric in metrics} <= METRICS.keys()


def test_an_alarm_under_the_wrong_name_is_caught_and_a_part_may_be_empty():
    classes, y = Classes(("idle", "busy", "dos", "scan"), normal=2), np.array([0, 2, 3])
    empty, test = SiteLabels(y[:0], np.array([], str)), SiteLabels(y, np.array(classes.names)[y])
    found = site_results("a", classes, empty, empty, test, called([], classes), called([1, 3, 1], classes))
    assert {metric: n for metric, n in found["site:a"].items() if n} == {"tn": 1, "tp": 1, "fn": 1}
    assert (found["site:a/dos"]["tp"], found["site:a/scan"]["tp"]) == (1, 0)


def test_no_two_names_share_a_scope():
    names = ["a", "a/b", "b", "a%2Fb", "site:a", "a:b", "/", "%", "50%25", "北京", ""]
    for pair in itertools.product(names, [None, *names]):
        assert site_and_attack(site_scope(*pair)) == pair
