"""The label check's rule, on counts worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from fedbench.evaluation.label_doubts import Finding, GroupCounts, judge_labels

HONEST = [[98, 1, 1], [2, 48, 0], [0, 0, 50]]  # by own label, then by the model's class


def findings(own, *others):
    return judge_labels([GroupCounts([0], np.array([own, *others]))])


def verdicts(own, *others):
    return [finding.verdict for finding in findings(own, *others)]


def normal_only(rows, contradicted):
    return [[rows - contradicted, contradicted, 0], [0, 0, 0], [0, 0, 0]]


def test_a_site_that_hides_attacks_is_doubted_though_a_peer_does_too():
    hiding = [[100, 40, 60], [0, 0, 0], [0, 0, 0]]
    assert findings(hiding, HONEST, hiding, HONEST) == [Finding(0, 0, 200, "doubted", 0.5, pytest.approx(0.02), 2)]
    assert verdicts(HONEST, HONEST, hiding, HONEST) == ["agrees"] * 3


@pytest.mark.parametrize("rows", [20, 100, 1000])
def test_a_doubt_needs_an_excess_that_chance_does_not_explain(rows):
    tests = (binomtest(k, rows, 0.02 + 0.1 / 2, alternative="greater") for k in range(rows))
    least = next(test.k for test in tests if test.pvalue < 0.001)
    assert verdicts(normal_only(rows, least), HONEST, HONEST) == ["doubted"]
    assert verdicts(normal_only(rows, least - 1), HONEST, HONEST) == ["agrees"]


def test_hiding_is_doubted_where_attacks_are_rare():
    honest = [[9790, 10, 0], [0, 100, 0], [0, 0, 100]]
    assert verdicts(normal_only(10_000, 210), honest, honest) == ["doubted"]
    assert verdicts(normal_only(10_000, 20), honest, honest) == ["agrees"]


@given(st.lists(st.lists(st.integers(0, 1000), min_size=3, max_size=3), min_size=3, max_size=6))
def test_no_mix_of_classes_is_a_cause_for_doubt(mixes):
    hard = np.array([[9, 1, 0], [4, 6, 0], [1, 0, 9]])
    assert "doubted" not in verdicts(*(hard * np.array(mix)[:, None] for mix in mixes))


@pytest.mark.parametrize(
    ("own", "others", "verdict"),
    [
        (normal_only(19, 19), [HONEST, HONEST], "few_rows"),
        (normal_only(100, 100), [HONEST, normal_only(19, 0)], "few_peers"),
        (normal_only(100, 0), [[[10, 10, 0], [0, 90, 0], [0, 0, 90]]] * 2, "not_learnt"),  # wrong half the time
        (normal_only(100, 0), [[[900, 0, 0], [50, 0, 0], [50, 0, 0]]] * 2, "not_learnt"),  # calls everything normal
        (normal_only(1000, 550), [[[70, 30, 0], [0, 90, 0], [0, 0, 90]]] * 2, "not_learnt"),  # not twice as often
        (normal_only(100, 100), [[[50, 0, 0], [0, 0, 90], [0, 90, 0]]] * 2, "poor_model"),
    ],
)
def test_where_it_cannot_tell(own, others, verdict):
    assert verdicts(own, *others) == [verdict]


def test_each_site_is_judged_by_the_model_that_left_it_out():
    sound, contradicting = np.array([HONEST] * 3), np.array([normal_only(100, 90), *[HONEST] * 3])
    found = judge_labels([GroupCounts([2], None), GroupCounts([1], contradicting), GroupCounts([0], sound)])
    expected = [(0, "agrees")] * 3 + [(1, "agrees")] * 3 + [(2, "no_model")]
    assert [(each.site, each.verdict) for each in found] == expected
