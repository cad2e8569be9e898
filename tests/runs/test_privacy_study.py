import numpy as np
import pytest
from opacus.accountants import RDPAccountant
from sklearn.metrics import roc_auc_score, roc_curve

from fedbench import Study
from fedbench.core.errors import InputError
from fedbench.evaluation.membership import membership
from tests.tables import flows, run


def test_results_hold_what_each_client_spent(workspace):
    results = run("privacy", {"partition.kind": "dirichlet", "train.batch_size": 32}, only=["epsilon_3", "clipping"])
    spent = []
    for k in range(1, 5):
        own, accountant = results.table(f"client:C{k}").loc["epsilon_3"], RDPAccountant()
        accountant.history = [(own["noise_multiplier"], own["sample_rate"], own["steps"])]
        assert own["epsilon"] == pytest.approx(accountant.get_epsilon(1e-5))
        assert own["steps"] == pytest.approx(3 * 5 / own["sample_rate"])
        spent.append(own["epsilon"])
    assert 2.9 < results.table().at["epsilon_3", "epsilon"] == max(spent) <= 3
    assert np.isnan(results.table().at["clipping", "epsilon"])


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


def test_an_epsilon_out_of_reach_is_refused_before_training(workspace):
    with pytest.raises(InputError, match="proves nothing below"):
        run("privacy", {"variants.epsilon_1.privacy.epsilon": 0.001})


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
