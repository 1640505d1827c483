"""What both kinds of ensemble promise."""

import subprocess
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit._trees import _arrays, _boosting, _forest, fit_boosting, fit_forest
from occamkit.modelfile import load, save

from .. import warm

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
    assert np.std(dist.mean() / scale - 1e6 - truth) < 0.3 * truth.std()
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


@pytest.mark.parametrize("n_classes", [0, 3])
def test_threads_change_nothing(fit, n_classes, monkeypatch, capfd):
    X, y = table(2600)
    rng = np.random.default_rng(0)
    sparse = rng.normal(size=(2600, 24)) * (rng.random((2600, 24)) < 0.05)
    X, levels = np.column_stack([X, sparse]), np.r_[LEVELS, [0] * 24]
    y = np.digitize(y + rng.normal(size=2600), [0, 1]).astype(float)
    weights = rng.uniform(0.5, 1.5, 2600)
    quick = partial(fit, effort=0.02) if fit.func is fit_boosting else fit
    monkeypatch.setattr(_arrays, "_WORK_FOR_THREADS", 0)
    results = []
    for cores in (1, 2):
        for module in (_arrays, _boosting, _forest):
            monkeypatch.setattr(module, "allowed_cores", lambda cores=cores: cores)
        model = quick(X, y, weights, levels=levels, n_classes=n_classes)
        results.append(model.predict_dist(X).logpdf(y))
    assert_array_equal(*results)
    assert capfd.readouterr() == ("", "")


def test_a_column_far_from_zero_keeps_its_precision(fit):
    x = np.linspace(0, 1, 200)
    X = 1e9 + x[:, None]
    assert np.std(fit(X, x, None, levels=np.array([0]), n_classes=0).predict(X) - x) < 0.03


def test_predicting_imports_no_tree_library(fit, tmp_path):
    save(fit(*table(30), None, levels=LEVELS, n_classes=0), tmp_path / "m.occam")
    program = (
        "import sys; from occamkit.modelfile import load; "
        "load(sys.argv[1]).predict_dist([[0, 0, 0, 0]]); "
        "assert not {'lightgbm', 'sklearn.ensemble', 'sklearn.tree'} & set(sys.modules)"
    )
    subprocess.run([warm.python(), "-c", program, tmp_path / "m.occam"], check=True)
