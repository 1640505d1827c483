"""What both kinds of ensemble promise."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit._trees import fit_boosting, fit_forest
from occamkit.modelfile import load, save

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize(
        "fit",
        [partial(fit_boosting, seed=0), partial(fit_forest, seed=0, n_trees=10)],
        ids=["boosting", "forest"],
    ),
]
LEVELS = np.array([0, 0, 6, 2])


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(6, size=n), rng.integers(2, size=n)])
    return X, np.sin(2 * X[:, 0]) + 2 * np.isin(X[:, 2], (1, 4)) - X[:, 3]


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_numbers_of_any_scale_are_learnt(fit, scale):
    (X, y), (fresh, truth) = table(400), table(200, seed=1)
    dist = fit(X, scale * (y + 1e6), None, levels=LEVELS, n_classes=0).predict_dist(fresh)
    assert np.std(dist.mean() / scale - 1e6 - truth) < 0.5 * truth.std()
    assert (dist.std() > 0).all()


@pytest.mark.parametrize("classes", [[3], [4, 1], [0, 2, 5]])
def test_absent_classes_keep_a_small_probability(fit, classes):
    (X, y), (fresh, truth) = table(400), table(200, seed=1)
    edges = [0, 1][: len(classes) - 1]
    y, truth = (np.array(classes, float)[np.digitize(v, edges)] for v in (y, truth))
    dist = fit(X, y, None, levels=LEVELS, n_classes=6).predict_dist(fresh)
    assert dist.probs.shape == (200, 6)
    assert dist.probs.min() > 0
    assert np.mean(dist.mode() == truth) > 0.8
    assert np.delete(dist.probs, classes, axis=1).max() < 0.01


@pytest.mark.parametrize("n_classes", [0, 100])
@pytest.mark.parametrize("n", [3, 60])
@pytest.mark.parametrize("constant", ["nothing", "X", "y"])
def test_degenerate_tables_fit_in_silence(fit, n_classes, n, constant, capfd):
    X, y = table(n)[0] * (constant != "X"), np.arange(float(n)) * (constant != "y")
    model = fit(X, y, None, levels=LEVELS, n_classes=n_classes)
    far = np.array([[1e30, -1e30, -1, -1], [0, 0, 1e30, 1e30]])
    assert np.isfinite(model.predict_dist(far).logpdf(y[:2])).all()
    assert len(model.predict_dist(X[:0])) == 0
    assert capfd.readouterr() == ("", "")


def test_weights_count(fit):
    X = np.repeat([[0.0], [1.0]], 100, axis=0)
    y = np.tile([0.0, 1.0], 100)
    weights = np.where(y == X[:, 0], 1.8, 0.2)
    ends, levels = X[[0, -1]], np.array([0])
    assert_allclose(
        fit(X, y, weights, levels=levels, n_classes=0).predict(ends), [0.1, 0.9], atol=0.05
    )
    probs = fit(X, y, weights, levels=levels, n_classes=2).predict_dist(ends).probs
    assert_allclose(probs[:, 1], [0.1, 0.9], atol=0.05)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_saved_model_predicts_the_same(fit, n_classes, tmp_path):
    X, y = table(100)
    y = np.digitize(y, [0, 1]).astype(float)
    model = fit(X, y, None, levels=LEVELS, n_classes=n_classes)
    save(model, tmp_path / "m.occam")
    again = load(tmp_path / "m.occam")
    assert_array_equal(again.predict_dist(X).logpdf(y), model.predict_dist(X).logpdf(y))
