"""Private trees: the account of ε, the sensitivities and noise that it assumes, and an audit of the whole."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opacus.accountants import RDPAccountant
from scipy import stats
from scipy.special import softmax

from fedbench import Study, load_model
from fedbench.core.classes import BINARY, Classes
from fedbench.core.errors import InputError
from fedbench.federation import skellam
from fedbench.federation.link import SiteInfo
from fedbench.federation.messages import Request
from fedbench.federation.methods import random_splits
from fedbench.federation.methods.random_splits import COUNTS, LEAVES, LinkedLeaves, noise_variance
from fedbench.federation.plan import Job
from fedbench.federation.rows import HeldOut, Rows
from fedbench.federation.secure_link import SecureLink
from fedbench.federation.site import Site
from fedbench.models.random_trees import RandomTrees
from fedbench.models.random_trees.settings import SURVEYS, UNIT
from fedbench.models.random_trees.site import LeafRows
from fedbench.models.random_trees.survey import FIRST_EDGES, survey
from fedbench.simulation.clock import Clock
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.participation import Participation
from tests.tables import flows, predictions, run, shard

TREES = {"model": {"kind": "random_trees", "trees": 10, "depth": 3}, "strategy": {"kind": "histogram"}}


def job_of(features=1, classes=BINARY, model=None, **privacy):
    study = TREES | {"privacy": privacy, "model": TREES["model"] | (model or {})}
    return Job(Study.load(study).variants["default"], 0, features, classes)


def site_of(job, x, y, seed):
    nothing = HeldOut(x[:0], y[:0], np.zeros(2, np.int64))
    return Site(job, job.plan.method(), Rows(x, y, noise_seed=seed), nothing)


def link_to(job, sites):
    infos = [SiteInfo(str(k), 1) for k in range(len(sites))]
    link = SimulatedLink(infos, [site.answer for site in sites], Clock(), Participation(), 0)
    return SecureLink(link) if job.plan.privacy.secure_sum else link


@pytest.mark.filterwarnings("ignore:Optimal order")
@pytest.mark.parametrize(("epsilon", "delta"), [(0.3, 1e-5), (1, 1e-5), (8, 1e-5), (3, 1e-8)])
def test_epsilon_equals_opacus_for_gaussian_noise_of_that_variance(epsilon, delta):
    """At these variances Skellam's bound is the Gaussian one to six digits."""
    job, accountant = job_of(38, model={"trees": 200}, epsilon=epsilon, delta=delta), RDPAccountant()
    deviation = noise_variance(job) ** 0.5
    accountant.history = [(deviation / job.model.survey_sensitivity(38), 1, SURVEYS), (deviation / UNIT, 1, 200)]
    assert accountant.get_epsilon(delta, alphas=list(range(2, 257))) == pytest.approx(epsilon, rel=1e-6)


@pytest.mark.parametrize(("shift", "variance"), [(1, 4), (2, 30), (3, 200)])
def test_epsilon_bounds_the_exact_privacy_loss_of_skellam_noise(shift, variance):
    """With so little noise the bound's second term counts. δ is summed from SciPy's probabilities."""
    values, epsilon = np.arange(-300, 300), skellam.epsilon_of(shift**2, variance, 1e-5)
    one, other = (stats.skellam.pmf(values + moved, variance / 2, variance / 2) for moved in (0, shift))
    assert 0 < np.maximum(one - np.exp(epsilon) * other, 0).sum() <= 1e-5


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(2, 12), st.integers(1, 6), st.sampled_from([0.0, 1.0, 30.0]))
def test_one_row_moves_each_sum_by_no_more_than_its_sensitivity(seed, classes, features, confidence):
    rng, model = np.random.default_rng(seed), RandomTrees()
    x = (rng.normal(size=(20, features)) * 10.0 ** rng.integers(-9, 9, (20, features))).astype(np.float32)
    y, weight = rng.integers(classes, size=20), model.count_weight(features)
    both = [LeafRows(x[:rows], y[:rows], classes, weight) for rows in (20, 19)]
    moved = np.subtract(*(rows.counts([FIRST_EDGES] * features) for rows in both))
    assert np.linalg.norm(moved) == pytest.approx(model.survey_sensitivity(features))
    for round in range(3):
        split, values = (rng.integers(features, size=2), x[:2, 0]), confidence * rng.normal(size=(4, classes))
        moved = np.subtract(*(rows.leaf_sums(round, *split) for rows in both))
        assert moved.dtype == np.int64 and moved @ moved <= UNIT**2
        for rows in both:
            rows.add_tree(*split, values)


def test_a_leafs_sums_are_its_rows_clipped_gradients_and_hessians():
    x, y = np.float32([[0], [0], [5]]), np.array([0, 1, 1])
    rows = LeafRows(x, y, 2, 1)
    rows.add_tree(np.zeros(0, int), np.zeros(0), np.log([[0.9, 0.1]]))
    # Class 0 has (0.1, -0.1, 0.09, 0.09), of length 0.19, in units of 1/2048. Class 1 has (-0.9, 0.9, 0.09, 0.09), of
    # length 1.279, and is scaled to 1024.
    easy, hard = np.array([204, -204, 184, 184]), np.array([-720, 720, 72, 72])
    np.testing.assert_array_equal(rows.leaf_sums(1, np.array([0]), np.float32([5])), [*(easy + hard), *hard])


@pytest.mark.parametrize(("secure_sum", "times"), [(True, 1), (False, 4)])
def test_the_noise_in_a_total_has_the_stated_variance(secure_sum, times):
    job = job_of(60, Classes(tuple("abcd"), 1), {"depth": 10}, epsilon=1, secure_sum=secure_sum)
    x, y = np.zeros((0, 60), np.float32), np.zeros(0, np.int64)
    sites = LinkedLeaves(job, link_to(job, [site_of(job, x, y, seed) for seed in range(4)]))
    totals = [sites.counts([FIRST_EDGES] * 60), *(sites.leaf_sums(r, np.arange(10), np.zeros(10)) for r in (1, 2))]
    for noise in totals:
        assert noise.dtype == np.int64
        assert stats.kstest(noise, "norm", (0, (times * noise_variance(job)) ** 0.5)).pvalue > 0.001
        assert noise.var() == pytest.approx(times * noise_variance(job), rel=0.07)
    assert abs(np.corrcoef(totals[1], totals[2])[0, 1]) < 0.05


def test_a_site_gives_no_sum_beyond_its_budget_and_without_a_seed_its_noise_never_repeats():
    job, rows = job_of(model={"trees": 1}, epsilon=1), (np.zeros((3, 1), np.float32), np.zeros(3, np.int64))
    request = Request(LEAVES, arrays={"features": np.array([0]), "edges": np.float32([1])})
    sites = [site_of(job, *rows, None) for _ in range(2)]
    assert not np.array_equal(*(site.answer(request).arrays["dense"] for site in sites))
    with pytest.raises(InputError, match="spent"):
        sites[0].answer(request)


def audited_epsilon(trials=400):
    """A lower bound on ε, at 95% confidence, from a server that looks for a planted row in all that it is sent.

    The server knows every other row, so the best test weighs each total by what the planted row adds to it.
    """
    job = job_of(model={"trees": 2, "depth": 1}, epsilon=2)
    x, y = np.float32([[0], [0], [7]]), np.array([0, 0, 1])
    split = {"features": np.array([0]), "edges": np.float32([1])}
    requests = [Request(COUNTS, arrays={"edges": np.float32([1]), "ends": np.array([1])})] * SURVEYS
    requests += [Request(LEAVES, arrays=split)] * 2

    def sent(site):
        return np.concatenate([site.answer(request).arrays["dense"] for request in requests])

    without, planted = (sent(site_of(job_of(model={"trees": 2}), x[:n], y[:n], 0)) for n in (2, 3))
    trace = (planted - without) / np.sum((planted - without) ** 2)
    alarms = [
        sum((sent(site_of(job, x[:n], y[:n], n * trials + trial)) - without) @ trace > 0.5 for trial in range(trials))
        for n in (2, 3)
    ]
    false, true = (stats.binomtest(int(count), trials).proportion_ci() for count in alarms)
    return np.log((true.low - 1e-5) / false.high)


def test_an_audit_with_a_planted_row_stays_under_epsilon():
    assert 0 < audited_epsilon() < 2


def test_the_audit_catches_a_version_without_the_noise(monkeypatch):
    monkeypatch.setattr(random_splits, "skellam", lambda rng, variance, size: np.zeros(size, np.int64))
    assert audited_epsilon(100) > 3


def test_the_survey_finds_edges_between_close_values_and_ignores_the_noise():
    rng = np.random.default_rng(0)
    x = np.log1p(np.column_stack([rng.choice([40, 44, 1460, 1500], 8000), np.zeros(8000)]), dtype=np.float32)
    rows = LeafRows(x, np.arange(8000) % 2, 2, 1)

    def count(edges):
        exact = rows.counts(edges)
        return exact + rng.normal(0, 50, len(exact))

    by_class, found = survey(count, (2, 2), 50)
    np.testing.assert_allclose(by_class, 4000, atol=100)
    assert len(set(np.sort(found.edge[found.feature == 0]).searchsorted(np.unique(x[:, 0]), "right"))) == 4
    assert found.chance[found.feature == 1].sum() < 0.1


@pytest.mark.parametrize(("middle", "spread"), [(1013, 1), (0, 1e-9), (-1e6, 1e3)])
def test_narrow_and_tiny_columns_are_learned(middle, spread):
    values = middle + spread * np.random.default_rng(0).normal(size=(2000, 1))
    x, y = np.float32(np.sign(values) * np.log1p(np.abs(values))), (values[:, 0] > middle + spread / 2) * 1
    assert (RandomTrees(trees=20).fit(shard(x, y, 2), 0).logits(x).argmax(1) == y).mean() > 0.98


@pytest.mark.parametrize("values", [np.log1p([40, 100, 4000, 5e6]), [417, 3000, 2100, 2140]], ids=["bytes", "codes"])
def test_two_rare_values_are_told_apart(values):
    x = np.float32(np.repeat(values, [4985, 4985, 15, 15]))[:, None]
    y = (x[:, 0] == x[-1, 0]) * 1
    np.testing.assert_array_equal(RandomTrees(trees=30).fit(shard(x, y, 2), 0).logits(x).argmax(1), y)


def test_the_server_expects_the_noise_that_each_kind_of_sum_has_when_few_sites_take_part():
    job = job_of(60, Classes(tuple("abcd"), 1), {"depth": 10}, epsilon=1)
    sites = [site_of(job, np.zeros((0, 60), np.float32), np.zeros(0, np.int64), seed).answer for seed in range(8)]
    link = SimulatedLink([SiteInfo(str(k), 1) for k in range(8)], sites, Clock(), Participation(fraction=0.25), 0)
    leaves = LinkedLeaves(job, link)
    found = leaves.counts([FIRST_EDGES] * 60).std(), leaves.leaf_sums(1, np.arange(10), np.zeros(10)).std()
    assert found == pytest.approx(random_splits._noise(job, link), rel=0.04)


def test_two_budgets_draw_unrelated_noise():
    request = Request(LEAVES, arrays={"features": np.zeros(8, int), "edges": np.zeros(8)})
    nothing = np.zeros((0, 1), np.float32), np.zeros(0, np.int64)
    noises = [site_of(job_of(epsilon=e), *nothing, 0).answer(request).arrays["dense"] for e in (1, 3)]
    assert abs(np.corrcoef(noises)[0, 1]) < 0.15


def test_the_stored_trees_give_the_probabilities_that_training_kept(monkeypatch):
    rng, kept = np.random.default_rng(0), []
    x = rng.choice(np.float32([-2, 0, 0.5, 1, 3]), (300, 3))  # each is an edge too
    monkeypatch.setattr("fedbench.models.random_trees.LeafRows", lambda *a: kept.append(LeafRows(*a)) or kept[0])
    y = (x[:, 0] > 0.5) + (x[:, 1] > 0) * 1
    trees = RandomTrees(trees=30, depth=4).fit(shard(x, y, 3), 0)
    np.testing.assert_allclose(softmax(trees.logits(x), axis=1), kept[0].p, atol=1e-9)
    assert (trees.logits(x).argmax(1) == y).mean() > 0.99


def test_a_study_spends_its_budget_and_nothing_in_its_encoder_comes_from_the_rows(workspace, caplog):
    private = TREES | {"privacy": {"epsilon": 8, "secure_sum": True}}
    study = {"variants": {"private": private, "plain": TREES, "masked": TREES | {"privacy": {"secure_sum": True}}}}
    study["variants"]["central"] = TREES | {"strategy": {"kind": "central"}}
    results = run(study, {"variants.plain.partition.alpha": 5})
    assert 7.999 < results.table().at["private", "epsilon"] <= 8
    plain, masked, central = (predictions(results, name).filter(like="p_") for name in ("plain", "masked", "central"))
    assert plain.equals(masked) and plain.equals(central) and plain.shape[1] == 3
    other = run(study, data=flows(seed=1).assign(proto=np.resize(["D", "d"], 700)), only="private", out="other")
    first, second = (load_model(each.folder / "runs/private/0")._detector.encoder for each in (results, other))
    assert first == second
    load_model(results.folder / "runs/private/0").predict(flows().assign(proto=None))
    assert "'proto' had no value in any row" in caplog.text
    scored = load_model(results.folder / "runs/private/0").predict(flows()).set_index("row")
    stored = predictions(results, "private").set_index("row")
    np.testing.assert_allclose(scored.loc[stored.index, "p_dos"], stored["p_dos"])


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ("strategy.kind=central", "strategy.kind=histogram"),
        ("privacy.clip=1", "clip=null"),
        ("label_check=true", "label"),
    ],
)
def test_what_the_budget_would_not_cover_is_refused(change, fix):
    with pytest.raises(InputError, match=fix):
        Study.load(TREES | {"privacy": {"epsilon": 1}}, [change])


def test_an_epsilon_out_of_reach_is_refused_before_training(workspace):
    with pytest.raises(InputError, match="reach nothing below"):
        run(TREES | {"privacy": {"epsilon": 1e-4}})
