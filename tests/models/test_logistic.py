import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

from fedbench.models.kinds import Logistic
from fedbench.models.learner import Train
from fedbench.models.logistic import Steps, epoch
from tests.tables import prepared, shard

ROW_BY_ROW = Steps(batch_size=1, adam=False, lr=10.0, lr_decay=0.001, l2=1e-4, mu=0.0)


def stepped(w, x, y, steps):
    zeros = (np.zeros_like(w) for _ in range(3))
    epoch(w, w.copy(), *zeros, x, y, np.ones(2, np.float32), np.zeros(2, np.float32), np.arange(len(y)), steps, 0)
    return w[0]


def test_100_steps_equal_scikit_learns_sgd():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 5))
    y = (x[:, 0] + rng.normal(size=100) > 0).astype(np.int64)
    expected = SGDClassifier(loss="log_loss", max_iter=1, tol=None, shuffle=False).fit(x, y)
    np.testing.assert_allclose(
        stepped(np.zeros((1, 6)), x, y, ROW_BY_ROW), [*expected.coef_[0], *expected.intercept_], 1e-6
    )


def test_the_proximal_step_by_hand():
    # z = 0, so the error is -1/2, and a step of 10 adds (5, 5). Then (w + 10·anchor) / 11.
    w = stepped(np.array([[2.0, -2.0]]), np.ones((1, 1)), np.ones(1, np.int64), ROW_BY_ROW._replace(mu=1.0, l2=0.0))
    np.testing.assert_allclose(w, [27 / 11, -17 / 11])


@pytest.mark.parametrize("classes", [2, 3])
def test_descent_reaches_the_central_solution(classes):
    data = prepared()
    rows, model = shard(data.x, np.minimum(data.y, classes - 1), classes), Logistic(penalty=0.05)
    learner = model.learner(data.x.shape[1], classes, Train(epochs=1500, batch_size=1000, lr=0.02, lr_decay=0.003))
    descended = model.predictor(data.x.shape[1], classes, learner.train(learner.initial(0), rows, 0).weights)
    ours, solved = (np.diff(each.logits(data.x)) for each in (descended, model.fit(rows, 0)))
    np.testing.assert_allclose(ours, solved, atol=2e-3)
