import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import GaussianNB

from occamkit import predict_dist
from occamkit.decision import adjust_priors, class_priors, combine_independent
from occamkit.distributions import Categorical
from occamkit.errors import InputError

Y = np.repeat(["a", "b", "c"], [10, 20, 30])
X = np.random.default_rng(0).normal(size=(60, 3)) + (Y == "b")[:, None]
HALVES = {0: 0.5, 1: 0.5}


def test_new_priors_equal_a_generative_model_given_them():
    dist = predict_dist(GaussianNB().fit(X, Y), X)
    moved = adjust_priors(dist, {"c": 0.1, "a": 0.7, "b": 0.2}, training_priors=class_priors(Y))
    assert_allclose(moved.probs, GaussianNB(priors=[0.7, 0.2, 0.1]).fit(X, Y).predict_proba(X))


def test_one_model_a_column_combines_to_naive_bayes():
    model = GaussianNB(var_smoothing=0)
    dists = [predict_dist(model.fit(X[:, [j]], Y), X[:, [j]]) for j in range(3)]
    dists[1] = Categorical(dists[1].probs[:, ::-1], dists[1].classes[::-1])
    combined = combine_independent(dists, training_priors=class_priors(Y))
    assert_allclose(combined.probs, model.fit(X, Y).predict_proba(X))


def test_products_below_the_smallest_float_survive():
    dists = [Categorical([1e-200, 1])] * 2 + [Categorical([1, 2e-200])] * 2
    assert_allclose(combine_independent(dists, training_priors=HALVES).probs, [[0.2, 0.8]])


def test_impossible_rows_and_bad_priors_are_refused():
    first, second = Categorical([1, 0]), Categorical([0, 1])
    with pytest.raises(InputError, match="ruled out"):
        combine_independent([first, second], training_priors=HALVES)
    with pytest.raises(InputError, match="share of 0"):
        adjust_priors(first, HALVES, training_priors={0: 1, 1: 0})
    for priors, message in [
        ({0: 0, 1: 1}, "new prior is 0"),
        ({0: 0.1, 1: 0.8}, "sum to"),
        ({0: 1}, "leaves out"),
        ({0: -1, 1: 2}, "from 0 to 1"),
        ({"0": 0.5, "1": 0.5}, "spelling and type"),
    ]:
        with pytest.raises(InputError, match=message):
            adjust_priors(first, priors, training_priors=HALVES)
