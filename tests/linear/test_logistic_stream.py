import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import log_loss

import occamkit
from occamkit.errors import InputError
from occamkit.linear import LogisticRegression


def make_data(k=2, n=20_000, d=8):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) @ (np.eye(d) + 0.2)
    return X, (X @ rng.normal(size=(d, k)) / 2 + rng.gumbel(size=(n, k))).argmax(axis=1)


def streamed(X, y, weights=None, size=1000, **arguments):
    model = LogisticRegression(random_state=0, **arguments)
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        model.partial_fit(
            X[rows], y[rows], np.unique(y), None if weights is None else weights[rows]
        )
    return model


def excess_loss(model, X, y, weights=None, **arguments):
    """The gap in mean log loss to the exact fit, whichever way it lies."""
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-8, **arguments)
    models = model, peer.fit(X, y, weights)
    ours, theirs = (log_loss(y, m.predict_proba(X), sample_weight=weights) for m in models)
    return abs(ours - theirs)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("arguments", [{}, {"C": np.inf}, {"fit_intercept": False}])
def test_one_pass_comes_near_the_optimum(k, arguments):
    X, y = make_data(k)
    model = streamed(X, y, **arguments)
    assert excess_loss(model, X, y, **arguments) < 2e-3
    assert model.n_samples_seen_ == len(y)
    assert_allclose(model.input_std_, X.std(axis=0))


@pytest.mark.parametrize("C", [1e-2, 1e-3, 1e-4])
def test_a_strong_penalty_is_followed(C):
    X, y = make_data()
    peer = linear_model.LogisticRegression(C=C).fit(X, y)
    gap = streamed(X, y, C=C).coef_ - peer.coef_
    assert np.linalg.norm(gap) < 0.2 * np.linalg.norm(peer.coef_)


def test_weights_and_class_weights_count():
    X, y = make_data()
    weights = np.where((X[:, 0] > 0) == y, 5.0, 1.0) * (np.arange(len(y)) % 3)
    model = streamed(X, y, weights, class_weight={1: 2.0})
    assert excess_loss(model, X, y, weights * (1 + y)) < 2e-3


def test_one_row_at_a_time():
    X, y = make_data(n=1000)
    assert excess_loss(streamed(X, y, size=1), X, y) < 0.02


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_units_offsets_and_constant_columns_change_nothing(form):
    X, y = make_data(n=2000, d=3)
    changed = np.column_stack([X * [1e-9, 1, 1e9] + [0, 1.7e9, 0], np.full(len(y), 0.1)])
    model = streamed(form(changed), y, size=300, C=np.inf)
    expected = streamed(X, y, size=300, C=np.inf).predict_proba(X)
    assert_allclose(model.predict_proba(changed), expected, atol=1e-5)


def test_a_stream_continues_a_fit_and_survives_saving(tmp_path):
    X, y = make_data(3, n=6000)
    model = LogisticRegression(random_state=0).fit(X[:5000], y[:5000])
    occamkit.save(model.partial_fit(X[5000:5500], y[5000:5500]), tmp_path / "model.occam")
    loaded = occamkit.load(tmp_path / "model.occam").partial_fit(X[5500:], y[5500:])
    assert_allclose(loaded.coef_, model.partial_fit(X[5500:], y[5500:]).coef_, rtol=1e-12)
    assert excess_loss(model, X, y) < 2e-3
    assert not hasattr(model, "log_likelihood_")


def test_bad_streams_are_refused_and_leave_the_model_as_it_was():
    X, y = make_data(n=100)
    with pytest.raises(InputError, match="only one class"):
        LogisticRegression().partial_fit(X, 0 * y)
    with pytest.raises(InputError, match="balanced"):
        LogisticRegression(class_weight="balanced").partial_fit(X, y)
    model = LogisticRegression().partial_fit(X, y)
    with pytest.raises(InputError, match="y holds 2"):
        model.partial_fit(X, y + 1)
    with pytest.raises(InputError, match="classes is"):
        model.partial_fit(X, y, [0, 1, 2])
    with pytest.raises(InputError, match="infinity at row 0"):
        model.partial_fit(X * np.inf, y)
    assert model.n_samples_seen_ == 100
