"""The noise that a client gets and the ε that it reports, against Opacus's RDP accountant and Google's PLD one."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from opacus.accountants import RDPAccountant

from fedbench.core.errors import InputError
from fedbench.core.settings import checked
from fedbench.federation.accountant import epsilon_of, least_multiplier
from fedbench.federation.privacy import Privacy, noise_for, spent
from fedbench.models.fused import FusedLearner
from fedbench.models.learner import Noise, Shard, Train
from fedbench.models.network import Network

TRAIN = Train(epochs=5, batch_size=128)


def shard_with(rows):
    return Shard(np.zeros((rows, 1), np.float32), np.zeros(rows, np.int64), *np.ones((2, 2), np.float32))


def renyi(multiplier, delta, rate, steps):
    accountant = RDPAccountant()
    accountant.history = [(multiplier, rate, steps)]
    return accountant.get_epsilon(delta)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("epsilon", "delta", "rows", "batches"),
    [(8, 1e-5, 17_000, 133), (1, 1e-5, 17_000, 133), (3, 1e-7, 600, 5), (0.5, 1e-5, 129, 2), (50, 1e-3, 100, 1)],
)
def test_the_reported_epsilon_is_below_renyis_and_just_within_the_target(epsilon, delta, rows, batches):
    privacy = Privacy(epsilon=epsilon, delta=delta)
    report = spent(rows, noise_for(rows, privacy, TRAIN, 20), privacy, TRAIN, 20 * 5 * batches)
    assert report["sample_rate"] == 1 / batches
    assert report["epsilon"] < 0.97 * renyi(report["noise_multiplier"], delta, 1 / batches, 20 * 5 * batches)
    assert 0.995 * epsilon < report["epsilon"] <= epsilon
    assert epsilon_of(report["noise_multiplier"], delta, 1 / batches, 20 * 5 * batches - 1) < report["epsilon"]


# From Google's dp-accounting 0.7.0: `PLDAccountant(value_discretization_interval=2e-5)`, composing
# `PoissonSampledDpEvent(rate, GaussianDpEvent(multiplier))` `steps` times.
@pytest.mark.parametrize(
    ("multiplier", "delta", "rate", "steps", "google"),
    [
        (23.3, 1e-5, 1 / 13, 6500, 0.993688),
        (3.8, 1e-5, 1 / 13, 6500, 8.002539),
        (0.8, 1e-7, 1 / 200, 1000, 2.448449),
        (2, 1e-3, 1, 20, 8.787283),
    ],
)
def test_epsilon_is_just_above_googles(multiplier, delta, rate, steps, google):
    assert google <= epsilon_of(multiplier, delta, rate, steps) < 1.006 * google


@pytest.mark.filterwarnings("ignore:Optimal order is the")
@pytest.mark.parametrize(
    "setting",
    [(0.1, 1e-5, 1, 100), (20, 1e-5, 1e-3, 10**9), (5, 1e-14, 1, 10), (1, 0.999999, 1, 1)],
    ids=["tiny noise", "many steps", "tiny delta", "large delta"],
)
def test_renyis_bound_stands_in_where_the_grid_would_fail(setting):
    assert epsilon_of(*setting) == pytest.approx(max(renyi(*setting), 0), rel=1e-12)


def test_the_search_for_noise_takes_few_calls():
    before = epsilon_of.cache_info().misses
    least_multiplier(2.5, 1e-5, 1 / 4, 60)
    assert 0 < epsilon_of.cache_info().misses - before <= 3


def test_the_budget_covers_the_steps_that_training_takes_and_missed_rounds_cost_nothing():
    privacy, network = Privacy(epsilon=2), Network((1, 2), (), ())
    shard = replace(shard_with(1000), noise=noise_for(1000, privacy, TRAIN, 3))
    steps = FusedLearner(network, TRAIN).train(network.initial(0), shard, 0).steps
    none, one, three = (spent(1000, shard.noise, privacy, TRAIN, rounds * steps) for rounds in (0, 1, 3))
    assert 0 == none["epsilon"] < one["epsilon"] < 1.99 < three["epsilon"] <= 2
    assert one["epsilon"] == epsilon_of(shard.noise.multiplier, 1e-5, 1 / 8, 5 * 8)


def test_what_each_pair_of_settings_means():
    def noise(**settings):
        return noise_for(100, Privacy(**settings), TRAIN, 1)

    assert [Privacy().active, Privacy(clip=2).active, Privacy(epsilon=8).active] == [False, True, True]
    assert noise(clip=2) == Noise(2, 0)
    assert noise(epsilon=8).clip == 1
    assert noise(epsilon=8, clip=2) == Noise(2, noise(epsilon=8).multiplier)


def test_only_an_epsilon_needs_opacus(monkeypatch):
    monkeypatch.setitem(sys.modules, "opacus.accountants", None)
    privacy = Privacy(clip=1)
    report = spent(500, noise_for(500, privacy, TRAIN, 1), privacy, TRAIN, 20)
    assert np.isnan(report.pop("epsilon"))
    assert report == {"noise_multiplier": 0, "sample_rate": 0.25, "steps": 20}
    with pytest.raises(InputError, match="pip install opacus"):
        noise_for(500, Privacy(epsilon=1, delta=0.00123), TRAIN, 1)  # a request that is not cached


def test_a_client_without_rows_spends_nothing():
    privacy = Privacy(epsilon=1)
    assert spent(0, noise_for(0, privacy, TRAIN, 5), privacy, TRAIN, 0)["epsilon"] == 0


def test_an_unreachable_epsilon_is_refused():
    with pytest.raises(InputError, match=r"privacy\.epsilon is 1e-06, .* below about 0\.000\d+"):
        noise_for(1000, Privacy(epsilon=1e-6), TRAIN, 10)


@pytest.mark.parametrize(("key", "value"), [("epsilon", 0), ("delta", 0), ("delta", 1), ("clip", -1)])
def test_bad_settings_name_their_key(key, value):
    with pytest.raises(InputError, match=f"privacy.{key} is"):
        checked(Privacy, {key: value}, "privacy")
