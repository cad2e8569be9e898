import numpy as np
import pytest
from opacus.accountants import PRVAccountant
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.evaluation.membership import membership
from tests.tables import flows, run


@pytest.mark.filterwarnings("ignore:Optimal order is the", "ignore:divide by zero")  # from Opacus, at a rate of 1
def test_results_hold_what_each_client_spent(workspace):
    results = run("privacy", {"partition.kind": "dirichlet", "train.batch_size": 32}, only=["epsilon_3", "clipping"])
    spent = []
    for k in range(1, 5):
        own, accountant = results.table(f"client:C{k}").loc["epsilon_3"], PRVAccountant()
        accountant.history = [(own["noise_multiplier"], own["sample_rate"], own["steps"])]
        assert own["epsilon"] == pytest.approx(accountant.get_epsilon(1e-5), abs=0.01)  # the margin of its grid
        assert own["steps"] == pytest.approx(3 * 5 / own["sample_rate"])
        spent.append(own["epsilon"])
    assert 2.9 < results.table().at["epsilon_3", "epsilon"] == max(spent) <= 3
    assert np.isnan(results.table().at["clipping", "epsilon"])


@pytest.mark.parametrize("absence", [{"participation.fraction": 0.5}, {"participation.dropout": 0.5}])
def test_absence_leaves_the_noise_alone_and_only_the_steps_taken_are_charged(workspace, absence):
    results = run("privacy", absence, only=["epsilon_3"])
    turns = []
    for k in range(1, 5):
        own = results.table(f"client:C{k}").loc["epsilon_3"]
        assert own["sample_rate"] == 1  # one batch holds a client's rows, and its chance of a turn is no factor
        turns.append(own["steps"] / 5)
        assert gaussian_epsilon(own["noise_multiplier"], 3 * 5) == pytest.approx(3, rel=0.005)
        exact = gaussian_epsilon(own["noise_multiplier"], own["steps"])
        assert exact <= own["epsilon"] <= min(1.005 * exact, 3)
    assert set(turns) <= {0, 1, 2, 3}
    assert sum(turns) == 6 if "participation.fraction" in absence else 0 < sum(turns) < 12


def gaussian_epsilon(multiplier, steps):
    """The exact ε at δ = 1e-5 of steps that use every row."""
    mu = np.sqrt(steps) / multiplier
    return steps and brentq(lambda e: norm.cdf(mu / 2 - e / mu) - np.exp(e) * norm.cdf(-mu / 2 - e / mu) - 1e-5, 0, 9)


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ("train.class_weight=balanced", "train.class_weight=none"),
        ("train.logit_adjustment=1", "train.logit_adjustment=0"),
        ("strategy.kind=fedasync", "synchronous strategy"),
        ("strategy.kind=fedbuff", "synchronous strategy"),
        ("model.kind=logistic", "use mlp"),
        ("train.backend=torch", "train.backend=fused"),
    ],
)
def test_what_would_void_the_guarantee_is_refused_with_the_fix(change, fix):
    with pytest.raises(InputError, match=fix):
        Study.load("privacy", [change])


def test_real_sites_can_still_be_held_out():
    variants = Study.load("privacy", ["partition.kind=site", "data.split=site"]).variants
    assert [variants[name].data.split for name in ("epsilon_1", "trees_epsilon_1")] == ["site", "random"]


def test_an_epsilon_out_of_reach_is_refused_before_training(workspace):
    with pytest.raises(InputError, match="proves nothing below"):
        run("privacy", {"variants.epsilon_1.privacy.epsilon": 1e-6})


def test_membership_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    members, others = rng.normal(1, size=500).round(1), rng.normal(size=700).round(1)
    truth, scores = np.arange(1200) < 500, np.concatenate([members, others])
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    expected = {"membership_auc": roc_auc_score(truth, scores), "membership_tpr": true[false <= 0.01].max()}
    assert membership(members, others) == pytest.approx(expected)


def test_the_audit_flags_an_overfitted_model_and_not_an_untrained_one(workspace):
    rng, frame = np.random.default_rng(0), flows()
    noise = frame.assign(attack=rng.permutation(frame["attack"]), **{f"n{i}": rng.normal(size=700) for i in range(20)})
    variants = {
        "overfitted": {"model": {"dropout": 0, "l2": 0}, "train": {"epochs": 100, "lr": 0.01}},
        "forest": {"model": {"kind": "random_forest", "trees": 30}},
        "untrained": {"train": {"lr": 1e-12}},
    }
    found = run({"strategy": {"kind": "central"}, "variants": variants}, data=noise).table()["membership_auc"]
    assert min(found["overfitted"], found["forest"]) > 0.75
    assert found["untrained"] == pytest.approx(0.5, abs=0.05)
