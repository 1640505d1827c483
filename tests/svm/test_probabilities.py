"""Calibrated probabilities and predictive distributions, against known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax

from occamkit import svm
from occamkit.errors import DataWarning, NotFittedError, OccamError
from occamkit.svm._probabilities import couple, with_winners
from occamkit.svm._residuals import fit_student_t

CENTERS = np.array([[0, 0], [2, 0], [0, 2], [2, 2.0]])


def gaussian_classes(n, priors, seed):
    """Return points, labels and the true class probabilities."""
    rng, centers = np.random.default_rng(seed), CENTERS[: len(priors)]
    y = rng.choice(len(priors), n, p=priors)
    X = centers[y] + rng.normal(size=(n, 2))
    return X, y, softmax(np.log(priors) - np.square(X[:, None] - centers).sum(axis=2) / 2, axis=1)


@pytest.mark.parametrize(
    ("multiclass", "priors"),
    [("ovo", [0.5, 0.5]), ("ovo", [0.85, 0.15])]
    + [(m, [0.25] * 4) for m in ("ovo", "dag", "ovr", "ovr_shifted", "ecoc", "joint")],
)
def test_probabilities_are_near_the_truth_and_change_no_decision(multiclass, priors):
    X, y, _ = gaussian_classes(400, priors, seed=0)
    new, _, truth = gaussian_classes(2000, priors, seed=1)
    model = svm.SVC(gamma=0.05, multiclass=multiclass, probability=True).fit(X, y)
    probs = model.predict_proba(new)

    assert stats.entropy(truth, probs, axis=1).mean() < 0.06
    assert_allclose(probs.sum(axis=1), 1)
    assert_array_equal(probs.argmax(axis=1), model.predict(new))
    assert_array_equal(model.predict_dist(new).mode(), model.predict(new))
    plain = svm.SVC(gamma=0.05, multiclass=multiclass).fit(X, y)
    assert_array_equal(plain.predict(new), model.predict(new))


def test_libsvms_sigmoid_parameters_give_the_probabilities():
    X, y, _ = gaussian_classes(100, [0.5, 0.5], seed=0)
    model = svm.NuSVC(probability=True).fit(X, y)
    expected = 1 / (1 + np.exp(model.probA_ * model.decision_function(X) + model.probB_))
    assert_allclose(model.predict_proba(X)[:, 1], expected)


def test_coupling_recovers_consistent_probabilities():
    log_p = np.log([0.1, 0.2, 0.3, 0.4])
    first, second = np.triu_indices(4, 1)
    assert_allclose(couple((log_p[first] - log_p[second])[None], 4)[0], log_p)


def test_a_trailing_winner_is_pooled_with_those_above_it():
    probs = np.array([[0.5, 0.3, 0.2], [0.5, 0.4, 0.1], [0.5, 0.3, 0.2], [0.4, 0.4, 0.2]])
    winners = np.array([2, 2, 0, 1])
    adjusted = with_winners(probs, winners)
    assert_allclose(adjusted, [[0.35, 0.3, 0.35], [1 / 3] * 3, probs[2], probs[3]])
    assert_array_equal(adjusted.argmax(axis=1), winners)


@pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")
def test_copied_rows_do_not_make_noise_look_certain():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(60, 5)), (3, 1)), np.tile(np.arange(60) % 2, 3)
    model = svm.SVC(C=100, gamma=0.5, probability=True).fit(X, y)
    assert model.score(X, y) == 1
    # Folds that split the copies would give over 0.99.
    assert model.predict_proba(X).max() < 0.9


def test_a_machine_that_fails_on_held_out_rows_warns():
    X, y = np.arange(20.0)[:, None], np.arange(20) % 2
    with pytest.warns(DataWarning, match="no better than chance"):
        model = svm.SVC(gamma=1, probability=True).fit(X, y)
    assert_allclose(model.predict_proba(X), 0.5, atol=1e-3)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


@pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")
@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_classes_of_one_row(y):
    X = np.arange(len(y), dtype=float)[:, None]
    model = svm.SVC(C=100, probability=True).fit(X, y)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), y)


@pytest.mark.parametrize(
    "model", [svm.SVR(probability=True), svm.NuSVR(probability=True)], ids=repr
)
def test_intervals_cover_new_targets(model):
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, size=(3400, 1))
    y = np.sin(X[:, 0]) + 0.2 * rng.standard_t(4, len(X))
    dist = model.fit(X[:400], y[:400]).predict_dist(X[400:])
    lower, upper = dist.interval(0.9)
    assert 0.87 < np.mean((lower < y[400:]) & (y[400:] < upper)) < 0.93
    assert_array_equal(dist.mean(), model.predict(X[400:]))


def test_student_t_scale_is_the_likeliest():
    errors = 3 * np.random.default_rng(0).standard_t(4, 3000)
    scale, df = fit_student_t(errors, np.ones(3000))
    assert df == 4
    assert_allclose(scale, stats.t.fit(errors, fdf=4, floc=0)[2], rtol=1e-3)


def test_distributions_need_probability():
    X, y, _ = gaussian_classes(30, [0.5, 0.5], seed=0)
    for model in (svm.SVC().fit(X, y), svm.SVR().fit(X, y)):
        assert not hasattr(model, "predict_dist")
        with pytest.raises(OccamError, match="probability=True"):
            model.predict_dist(X)
        with pytest.raises(NotFittedError, match="probability=False"):
            model.set_params(probability=True).predict_dist(X)
