"""Each site's verdict, for counts that are chosen here."""

import numpy as np
import pytest

from fedbench.cli.display import show_results
from fedbench.evaluation.site_counts import site_scope
from fedbench.report.answer import answer
from fedbench.report.context import Report
from fedbench.report.intervals import newcombe, points_gained
from fedbench.report.site_lines import site_lines
from fedbench.report.site_verdicts import site_verdicts
from tests.report.invented import cells, invent, parts, variant


def counts(caught, false=10, *, attacks=1000, normal=2000, validated=None, validation=(500, 1000)):
    """One site's, in one seed. Unless `validated` says otherwise, validation rows go as test rows do."""
    validated = round(validation[0] * caught / max(attacks, 1)) if validated is None else validated
    found = {"tp": caught, "fn": attacks - caught, "fp": false, "tn": normal - false}
    checked = {"tp": validated, "fn": validation[0] - validated, "fp": 0, "tn": validation[1]}
    return found | {f"validation_{metric}": n for metric, n in checked.items()}


def model(role, sites, kind="mlp", budget=0.01, **settings):
    """`sites` has each one's counts, or a list of them by seed. None is a run that failed."""
    values = {}
    for site, seeds in sites.items():
        for metric in counts(0):
            each = seeds if isinstance(seeds, list) else [seeds]
            values[site_scope(site), metric] = [seed and seed[metric] for seed in each]
    decision = {"false_alarm_budget": budget, "per": "client", "objective": None if budget else "f1"}
    return variant(role, values, facts={"real_sites": True}, model={"kind": kind}, decision=decision, **settings)


@pytest.fixture
def judged(tmp_path):
    return lambda **variants: {each.site: each for each in site_verdicts(Report(invent(tmp_path, variants)))}


# Newcombe (1998), Table II, method 10.
@pytest.mark.parametrize(
    ("shares", "ends"),
    [
        ((56, 70, 48, 80), (0.0524, 0.3339)),
        ((9, 10, 3, 10), (0.1705, 0.8090)),
        ((5, 56, 0, 29), (-0.0381, 0.1926)),
        ((0, 10, 0, 20), (-0.1611, 0.2775)),
        ((10, 10, 0, 20), (0.6791, 1)),
    ],
)
def test_the_interval_has_its_published_values(shares, ends):
    assert newcombe(*np.array(shares, float)) == pytest.approx(ends, abs=5e-5)


def test_seeds_never_narrow_the_interval_and_widen_it_where_they_disagree():
    def gain(*hits):
        return points_gained(np.array(hits, float), np.full(len(hits), 3.0), np.full(len(hits), 10.0))

    for same in (gain(9), gain(9, 9, 9, 9, 9)):
        assert (same.mean, same.low, same.high) == pytest.approx((60, 17.05, 80.90), abs=0.005)
    steady, unsteady = (
        points_gained(np.array(h), np.full(3, 500), np.full(3, 1000)) for h in ([600] * 3, [800, 700, 300])
    )
    assert unsteady.low < 0 < steady.low < steady.mean == pytest.approx(unsteady.mean)


@pytest.mark.parametrize(
    ("federated", "alone", "verdict", "why"),
    [
        (counts(900), counts(700), "join", ""),
        (counts(900, 26), counts(700), "join", ""),  # 1.3% of 2,000 rows may be chance
        (
            counts(900, 60),
            counts(700),
            "cannot tell",
            "The gain comes with more false alarms, beyond the budget of 1%.",
        ),
        (counts(900, 60), counts(700, 62), "join", "Both models break the budget here."),
        (counts(900, 400), counts(700, 60), "cannot tell", "The gain comes with more false alarms"),
        (counts(1000), counts(1000), "no gain", "Any gain is under 2 points."),
        (counts(1000), counts(992), "no gain", "Any gain is under 2 points."),  # clear, but small
        (counts(700), counts(900), "no gain", "It catches more alone."),
        (counts(700), counts(900, 200), "cannot tell", "The model alone keeps up, but with more false alarms"),
        (counts(20, attacks=20), counts(20, attacks=20), "cannot tell", "The gain may be none, or 2 points or more."),
        (counts(0, attacks=0), counts(0, attacks=0), "cannot tell", "Its test rows have no attacks."),
        (counts(900, 0, normal=0), counts(700, 0, normal=0), "cannot tell", "false alarms cannot be counted"),
        (counts(900, validation=(9, 98)), counts(700, validation=(9, 98)), "cannot tell", "98 normal validation rows"),
        (counts(900, validation=(9, 99)), counts(700, validation=(9, 99)), "join", ""),
    ],
)
def test_the_rule(judged, tmp_path, federated, alone, verdict, why):
    found = judged(a=model("alone", {"x": alone}), f=model("federated", {"x": federated}))["x"]
    assert found.verdict == verdict
    assert why in found.why
    assert bool(why) == bool(found.why)


def test_without_a_budget_a_gain_must_not_come_with_clearly_more_false_alarms(judged):
    alone = model("alone", {"x": counts(700, 100), "y": counts(700, 100)}, budget=None)
    found = judged(a=alone, f=model("federated", {"x": counts(900, 110), "y": counts(900, 200)}, budget=None))
    assert (found["x"].verdict, found["y"].verdict) == ("join", "cannot tell")


def test_federation_gets_no_credit_for_what_trees_gain_alone(judged):
    network, federated = model("alone", {"x": counts(800)}), model("federated", {"x": counts(999)}, "boosted_trees")
    assert "not tried alone" in judged(network=network, f=federated)["x"].why
    trees = model("alone", {"x": counts(998)}, "boosted_trees")
    assert judged(network=network, trees=trees, f=federated)["x"].verdict == "no gain"


def test_each_site_and_seed_chooses_on_its_own_validation_rows(judged):
    lucky, sound = counts(999, validated=400), counts(900, validated=450)
    found = judged(
        a=model("alone", {"x": [counts(700)] * 3, "y": [counts(700)] * 3}),
        f=model("federated", {"x": [lucky, sound, lucky], "y": [sound] * 3}),
        g=model("federated", {"x": [sound, lucky, None], "y": [lucky, lucky, None]}),
    )
    assert {site: [v.name for v in each.federated.variants] for site, each in found.items()} == {
        "x": ["g", "f", "f"],
        "y": ["f", "f", "f"],
    }
    assert found["y"].gain.mean == pytest.approx(20)


def test_the_other_sites_choose_for_one_without_attacks_to_validate_on(judged):
    blind = {"validation": (0, 1000)}
    found = judged(
        weak=model("alone", {"x": counts(999, **blind), "y": counts(500)}),
        strong=model("alone", {"x": counts(700, **blind), "y": counts(800)}),
        f=model("federated", {"x": counts(900, **blind), "y": counts(900)}),
    )["x"]
    assert found.alone.variants[0].name == "strong"
    assert "the other sites' chose" in found.why


def test_a_model_alone_on_other_rows_or_in_other_seeds_is_no_rival(judged):
    federated = model("federated", {"x": [counts(900), None], "y": [counts(900), None]})
    for alone in (
        model("alone", {"x": [counts(700)] * 2}, card={"digest": "other"}),
        model("alone", {"x": [counts(700)] * 2}, budget=0.001),
        model("alone", {"x": [None, counts(700)]}),
    ):
        assert "no results from training alone" in judged(a=alone, f=federated)["x"].why
    found = judged(a=model("alone", {"x": [counts(700)] * 2}), f=federated)
    assert (found["x"].verdict, found["y"].verdict) == ("join", "cannot tell")


def test_the_line_the_table_and_the_answer_agree_and_names_stay_text(tmp_path, capsys):
    name = "[red]a/b:\x1b[31m\nc"
    alone = model("alone", {name: counts(3, attacks=10), "full": counts(1000)})
    results = invent(
        tmp_path, {"own": alone, "ours": model("federated", {name: counts(9, 20, attacks=10), "full": counts(1000)})}
    )
    show_results(results, has_report=False)
    assert capsys.readouterr().out.splitlines()[3] == (
        "  [red]a/b: c: join. +60.0 [+17.1, +80.9] points: 90.0% with ours, 30.0% with own; "
        "false alarms 1.00% and 0.50%."
    )
    (table,) = parts(results, "site_answer", name="site_answer")
    assert cells(table, "Verdict") == {name: "join", "full": "no gain"}
    assert "pays for 1 of the 2 sites: [red]a/b: c. There is no gain for 1 of the 2 sites: full." in answer(results)


@pytest.mark.parametrize(("sites", "lines", "folded"), [(20, 21, False), (100, 4, True)])
def test_many_sites(tmp_path, sites, lines, folded):
    alone = model("alone", {f"s{k}": counts(700 if k % 2 else 1000) for k in range(sites)})
    results = invent(tmp_path, {"a": alone, "f": model("federated", {f"s{k}": counts(1000) for k in range(sites)})})
    (table,) = parts(results, "site_answer", name="site_answer")
    assert (len(site_lines(Report(results))), len(table.rows), table.folded) == (lines, sites, folded)
    assert f"pays for {sites // 2} of the {sites} sites: s1, s3, s5 and {sites // 2 - 3} more." in answer(results)
