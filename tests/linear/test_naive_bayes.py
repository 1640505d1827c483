import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

from occamkit.errors import DataWarning, InputError
from occamkit.linear import NaiveBayes

rng = np.random.default_rng(0)
y = rng.integers(3, size=300)
CODES = rng.binomial(3, 0.2 + 0.25 * y[:, None], size=(300, 4))
WORDS = np.array(["ash", "birch", "cedar", "elm"])[CODES]
SIZES = rng.normal(y, 1 + y)


def test_binary_columns_match_bernoulli():
    X = np.column_stack([CODES > 1, np.zeros(300, bool)])
    weights = np.linspace(0.1, 2, 300)
    ours, peer = NaiveBayes(alpha=0.5).fit(X, y, weights), BernoulliNB(alpha=0.5).fit(X, y, weights)
    assert_allclose(ours.predict_log_proba(~X), peer.predict_log_proba(~X), atol=1e-12)


@pytest.mark.parametrize("X", [CODES, 10 * CODES - 7, WORDS, WORDS.tolist()])
def test_categories_match_categorical(X):
    model = NaiveBayes().fit(X, y)
    joint = CategoricalNB().fit(CODES, y).predict_joint_log_proba(CODES)
    assert_allclose(model.predict_proba(X), softmax(joint, axis=1), atol=1e-12)
    assert_allclose(model.score_samples(X), logsumexp(joint, axis=1))
    assert_allclose(model.log_likelihood_, joint[np.arange(300), y].sum())
    assert model.n_parameters_ == 2 + 3 * 4 * 3


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_mixed_columns_multiply_counts_and_gaussians(frame):
    table = frame({"tree": WORDS[:, 0], "size": SIZES, "old": CODES[:, 1] > 1})
    model = NaiveBayes().fit(table, y)
    codes = np.column_stack([CODES[:, 0], CODES[:, 1] > 1])
    joint = CategoricalNB(fit_prior=False).fit(codes, y).predict_joint_log_proba(codes)
    gaussian = GaussianNB(var_smoothing=0).fit(SIZES[:, None], y)
    joint += gaussian.predict_joint_log_proba(SIZES[:, None])
    assert_array_equal(model.is_categorical_, [True, False, True])
    assert_allclose(model.predict_proba(table), softmax(joint, axis=1), atol=1e-12)
    assert NaiveBayes(categorical=["old"]).fit(table, y).is_categorical_[2]


def test_an_unseen_category_is_ignored_but_novel():
    model, without = NaiveBayes().fit(WORDS, y), NaiveBayes().fit(WORDS[:, 1:], y)
    new = WORDS.copy()
    new[:, 0] = "yew"
    assert_allclose(model.predict_proba(new), without.predict_proba(new[:, 1:]))
    assert_allclose(model.score_samples(new), without.score_samples(new[:, 1:]) - np.log(305))


def test_whole_numbers_are_categories_only_when_few_and_repeated():
    X = np.column_stack([CODES[:, 0], np.arange(300) % 33, CODES[:, 1] / 2])
    assert_array_equal(NaiveBayes().fit(X, y).is_categorical_, [True, False, False])
    assert not NaiveBayes().fit(X[:20], y[:20]).is_categorical_[1]
    assert_array_equal(NaiveBayes(categorical=[2]).fit(X, y).is_categorical_, [False, False, True])
    assert NaiveBayes(categorical="all").fit(X, y).is_categorical_.all()
    with pytest.warns(DataWarning, match="Column 0 of X was taken for categories"):
        NaiveBayes().fit(X, y).predict([[1.5, 1, 1]])


def test_bad_columns_are_named():
    with pytest.raises(InputError, match="Column 0 of X holds numbers, but earlier rows held text"):
        NaiveBayes().fit(WORDS, y).predict(CODES)
    with pytest.raises(InputError, match="Column 0 of X holds text and also None"):
        NaiveBayes().fit([["a"], [None]], [0, 1])
    with pytest.raises(InputError, match="categorical lists 'age'"):
        NaiveBayes(categorical=["age"]).fit(CODES, y)
