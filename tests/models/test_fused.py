"""The fused trainer against PyTorch and against values worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from fedbench.models.fused import FusedLearner, compiler, loop
from fedbench.models.fused.draws import epoch_order
from fedbench.models.learner import Moments, Shard, Train
from fedbench.models.network import Network
from fedbench.models.reference import ModuleLearner, TorchLearner

both_backends = pytest.mark.parametrize("backend", [FusedLearner, TorchLearner])


@pytest.fixture(autouse=True, scope="module")
def one_torch_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def vector(*values):
    return np.array(values, np.float32)


def network_of(*sizes, dropout=0.0, l2=0.0, loss="cross_entropy"):
    hidden = len(sizes) - 2
    return Network(sizes, (dropout,) * hidden, (l2,) * hidden, loss)


def shard_for(network, rows):
    rng, classes = np.random.default_rng(rows), network.sizes[-1]
    return Shard(
        x=rng.normal(size=(rows, network.sizes[0])).astype(np.float32),
        y=rng.integers(classes, size=rows),
        class_weights=rng.uniform(0.3, 3, classes).astype(np.float32),
        offsets=rng.normal(size=classes).astype(np.float32),
    )


def assert_same(fused, reference):
    assert fused.steps == reference.steps
    assert fused.loss == pytest.approx(reference.loss, rel=1e-4, abs=1e-6)
    np.testing.assert_allclose(fused.weights, reference.weights, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("optimizer", "lr"), [("adam", 0.001), ("sgd", 0.03)])
@pytest.mark.parametrize(
    ("network", "rows", "batch_size"),
    [
        (Network((22, 64, 32, 11), (0, 0), (0.001, 0)), 1200, 128),
        (network_of(35, 130, 17, 5, 19, l2=0.01), 65, 7),
        (network_of(3, 2), 2900, 300),
        (network_of(1, 1, 2, l2=0.01), 10, 1),
        (network_of(19, 7, 19, l2=0.01, loss="squared_error"), 1400, 150),
    ],
    ids=["paper", "odd", "linear", "tiny", "autoencoder"],
)
def test_fifty_steps_agree_with_torch(network, rows, batch_size, optimizer, lr):
    train = Train(epochs=5, batch_size=batch_size, optimizer=optimizer, lr=lr, mu=0.1)
    arguments = network.initial(1), shard_for(network, rows), 2**63 - 1, 0.05 * network.initial(2)
    fused = FusedLearner(network, train).train(*arguments)
    assert fused.steps == 50
    assert np.abs(fused.weights - network.initial(1)).max() > 0.01
    assert_same(fused, TorchLearner(network, train).train(*arguments))


@pytest.mark.parametrize("rows", [1, 128, 129, 1000])
def test_a_batch_larger_than_the_shard_is_the_whole_shard(rows):
    network, train = network_of(5, 9, 3), Train(epochs=3, batch_size=10**30, optimizer="sgd", lr=0.1)
    arguments = network.initial(0), shard_for(network, rows), 1
    fused = FusedLearner(network, train).train(*arguments)
    assert fused.steps == 3
    assert_same(fused, TorchLearner(network, train).train(*arguments))


def test_carried_moments_agree_with_torch():
    network, train = network_of(6, 20, 4, l2=0.001), Train(epochs=2, batch_size=16)
    shard, results = shard_for(network, 70), []
    for learner in FusedLearner(network, train), TorchLearner(network, train):
        weights = learner.initial(0)
        moments = Moments.like(weights)
        for key in range(5):
            weights = learner.train(weights, shard, key, moments=moments).weights
        assert moments.steps == 50
        results.append([weights, moments.first, np.sqrt(moments.second)])
    np.testing.assert_allclose(*results, atol=1e-5)


@both_backends
def test_a_step_worked_by_hand(backend):
    # The hidden unit is 2·0.5 = 1 and both logits are 1, so their errors are 3·(−½, ½). Back through
    # the kernel (1, −1) the hidden error is −3. The first kernel's gradient is 2·−3 + 2·0.1·0.5.
    learner = backend(network_of(1, 1, 2, l2=0.1), Train(epochs=1, optimizer="sgd", lr=0.1))
    shard = Shard(vector(2)[None], np.array([0]), class_weights=vector(3, 1), offsets=vector(0, 2))
    trained = learner.train(vector(0.5, 0, 1, -1, 0, 0), shard, 0, correction=vector(0, 0, 0, 0, 0, 1))
    np.testing.assert_allclose(trained.weights, [1.09, 0.3, 1.15, -1.15, 0.15, -0.25], rtol=1e-6)
    assert trained.loss == pytest.approx(3 * np.log(2))


@both_backends
def test_extreme_logits_keep_an_exact_loss(backend):
    learner = backend(network_of(1, 3), Train(epochs=1, optimizer="sgd", lr=1))
    shard = Shard(vector(0)[None], np.array([0]), vector(1, 1, 1), offsets=vector(0, 0, -np.inf))
    trained = learner.train(vector(0, 0, 0, -500, 500, 0), shard, 0)
    assert trained.loss == 1000
    assert trained.weights.tolist() == [0, 0, 0, -499, 499, 0]


def dropout_factors(backend, rate, rows, key):
    """What dropout multiplied each of 2,000 units by, as a mean over rows: forward, then backward."""
    network = network_of(1, 2000, 2, dropout=rate)
    weights = np.zeros(network.size, np.float32)
    (_, bias), (kernel, _) = network.layers(weights)
    bias[:], kernel[:, 0] = 1, 1  # class 0 is certain and wrong, so its error is 1
    shard = Shard(np.zeros((rows, 1), np.float32), np.ones(rows, np.int64), vector(1, 1), vector(0, 0))
    learner = backend(network, Train(epochs=1, batch_size=rows, optimizer="sgd", lr=1))
    (_, bias), (kernel, _) = network.layers(weights - learner.train(weights, shard, key).weights)
    return kernel[:, 0], bias


@both_backends
@pytest.mark.parametrize("rate", [0.2, 0.25, 0.7])
def test_dropout_drops_at_its_rate_and_scales_the_rest(backend, rate):
    forward, backward = dropout_factors(backend, rate, rows=1, key=0)
    assert np.mean(forward == 0) == pytest.approx(rate, abs=0.03)
    np.testing.assert_allclose(forward[forward != 0], 1 / (1 - rate), rtol=0.005)
    np.testing.assert_allclose(backward, forward, atol=1e-6)


def test_dropout_is_unbiased_and_independent_between_rows():
    forward, _ = dropout_factors(FusedLearner, 0.2, rows=512, key=0)
    assert forward.mean() == pytest.approx(1, abs=0.002)
    assert forward.std() == pytest.approx(np.sqrt(0.2 / 0.8 / 512), rel=0.06)


def test_each_epoch_has_its_own_uniform_permutation():
    orders = np.array([epoch_order(4, 7, epoch) for epoch in range(4800)])
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(distinct) == np.arange(4)).all()
    assert len(distinct) == 24
    assert 150 < counts.min() <= counts.max() < 250


@both_backends
def test_the_key_alone_fixes_the_result(backend):
    network = network_of(5, 20, 3, dropout=0.3)
    learner, weights, shard = backend(network, Train(epochs=2)), network.initial(0), shard_for(network, 150)
    first, other, again = (learner.train(weights, shard, key).weights for key in (1, 2, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert (weights == network.initial(0)).all()


@both_backends
@pytest.mark.parametrize("rows", [0, 1, 300])
def test_outputs_are_the_layers_without_dropout(backend, rows):
    network = network_of(37, 21, 10, dropout=0.5)
    weights, x = network.initial(0) + np.float32(0.01), shard_for(network, rows).x
    (kernel, bias), (last_kernel, last_bias) = network.layers(weights)
    expected = np.maximum(x @ kernel + bias, 0) @ last_kernel + last_bias
    np.testing.assert_allclose(backend(network, Train()).outputs(weights, x), expected, atol=1e-5)


@both_backends
def test_an_empty_shard_changes_nothing(backend):
    network = network_of(4, 3)
    trained = backend(network, Train()).train(network.initial(0), shard_for(network, 0), 0)
    assert (trained.weights == network.initial(0)).all()
    assert trained.steps == 0
    assert np.isnan(trained.loss)


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
@pytest.mark.parametrize(("optimizer", "value"), [("adam", np.nan), ("adam", np.inf), ("sgd", 1e38)])
def test_divergence_shows_in_the_weights_and_spares_the_next_call(loss, optimizer, value):
    network = network_of(5, 9, 7, 5, dropout=0.2, loss=loss)
    learner, weights = FusedLearner(network, Train(optimizer=optimizer)), network.initial(0)
    shard = shard_for(network, 40)
    before = learner.train(weights, shard, 0).weights
    diverged = learner.train(weights, replace(shard, x=np.full_like(shard.x, value)), 0).weights
    assert not np.isfinite(diverged).all()
    assert (learner.train(weights, shard, 0).weights == before).all()


def test_every_kind_of_array_shares_one_compilation(tmp_path, monkeypatch):
    """The learner relies on this, since it lets numba look at the types only once."""
    monkeypatch.setattr("fedbench.models.fused.learner._run_epochs", loop.run_epochs)
    monkeypatch.setattr("fedbench.models.fused.learner._fill_outputs", loop.fill_outputs)
    network = network_of(5, 9, 3)
    learner, weights, shard = FusedLearner(network, Train()), network.initial(0), shard_for(network, 40)
    np.save(tmp_path / "x.npy", shard.x)
    expected = learner.train(weights, shard, 0).weights
    for x in np.load(tmp_path / "x.npy", mmap_mode="r"), np.asfortranarray(shard.x), shard.x.astype(float):
        assert (learner.train(weights, replace(shard, x=x, y=shard.y.astype("i1")), 0).weights == expected).all()
        assert (learner.outputs(weights, x) == learner.outputs(weights, shard.x)).all()
    FusedLearner(network_of(5, 9, 5, loss="squared_error"), Train(optimizer="sgd", lr=1)).train(
        np.zeros(104), replace(shard, x=shard.x[:1]), 2**62
    )
    assert len(loop.run_epochs.signatures) == len(loop.fill_outputs.signatures) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.zeros((4, 6))}, r"x of shape \(4, 5\), found \(4, 6\)"),
        ({"y": np.zeros(3)}, "y of shape"),
        ({"y": np.array([0, 1, 2, 3])}, "labels from 0 to 2, found 0 to 3"),
        ({"y": np.array([0, 1, 2, -1])}, "found -1 to 2"),
        ({"class_weights": np.ones(2)}, "class weights of shape"),
        ({"offsets": np.ones(2)}, "offsets of shape"),
    ],
)
def test_what_would_read_out_of_bounds_is_refused(change, message):
    network = network_of(5, 3)
    with pytest.raises(ValueError, match=message):
        FusedLearner(network, Train()).train(network.initial(0), replace(shard_for(network, 4), **change), 0)


def test_denormals_work_again_after_training():
    network = network_of(5, 3)
    learner, shard = FusedLearner(network, Train()), shard_for(network, 4)
    learner.outputs(learner.train(network.initial(0), shard, 0).weights, shard.x)
    assert (vector(2e-38) / 4).view(np.uint32) > 0


def test_the_cache_follows_the_processor(monkeypatch):
    def cache_name():
        return compiler.entry(lambda: None).py_func.__qualname__

    names = [cache_name(), cache_name()]
    monkeypatch.setattr(compiler, "CPU", "another")
    assert names[0] == names[1] != cache_name()


def test_any_module_trains_without_touching_the_global_generator():
    def build():
        return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Dropout(0.1), nn.Linear(8, 2))

    state = torch.get_rng_state()
    x = np.random.default_rng(0).normal(5, 1, (200, 4)).astype(np.float32)
    shard = Shard(x, (x[:, 0] > 5).astype(np.int64), vector(1, 1), vector(0, 0))
    learner = ModuleLearner(build, Train(batch_size=20, lr=0.03, mu=0.001))
    weights = learner.initial(0)
    trained = learner.train(weights, shard, 1, moments=Moments.like(weights))
    # A new learner knows the normalisation's statistics only through the flat vector.
    outputs = ModuleLearner(build, Train()).outputs(trained.weights, x)
    assert np.mean(outputs.argmax(axis=1) == shard.y) > 0.9
    assert (weights == learner.initial(0)).all()
    assert (weights != learner.initial(1)).any()
    assert torch.equal(state, torch.get_rng_state())


def test_the_flat_vector_is_each_kernel_by_rows_then_its_bias():
    network = network_of(2, 3, 1)
    (kernel, bias), (last_kernel, last_bias) = network.layers(np.arange(network.size, dtype=np.float32))
    assert kernel.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert (bias.tolist(), last_kernel.tolist(), last_bias.tolist()) == ([6, 7, 8], [[9], [10], [11]], [12])


def test_initial_weights_are_glorot_uniform_with_zero_biases():
    network = network_of(100, 50)
    ((kernel, bias),) = network.layers(network.initial(0))
    assert (kernel.min(), kernel.max()) == pytest.approx((-0.2, 0.2), abs=0.001)
    assert not bias.any()
