import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from occamkit import linear
from occamkit.basis import Polynomial
from occamkit.distributions import Normal
from occamkit.errors import DataWarning, InputError, NotFittedError
from occamkit.linear import BayesianLinearRegression
from occamkit.selection import bic, compare, log_evidence, model_probabilities


class Level(RegressorMixin, BaseEstimator):
    """The maximum-likelihood normal distribution of y."""

    def fit(self, X, y):
        self.mean_, self.std_ = y.mean(), y.std()
        self.log_likelihood_ = stats.norm(self.mean_, self.std_).logpdf(y).sum()
        self.n_parameters_, self.n_samples_seen_ = 2, len(y)
        return self

    def predict_dist(self, X):
        return Normal(np.full(len(X), self.mean_), self.std_)


class CountedNB(GaussianNB):
    def fit(self, X, y):
        super().fit(X, y)
        self.log_likelihood_ = self.predict_joint_log_proba(X)[np.arange(len(y)), y].sum()
        self.n_parameters_, self.n_samples_seen_ = 5, len(y)
        return self


def cubic(seed, n=60):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n)
    return x[:, None], 1 + x - x**2 + 0.8 * x**3 + 0.3 * rng.normal(size=n)


def polynomial(degree, **options):
    return make_pipeline(Polynomial(degree), BayesianLinearRegression(**options))


def test_evidence_prefers_the_true_degree():
    models = {degree: polynomial(degree) for degree in range(1, 8)}
    best = [compare(models, *cubic(seed), cv=None).best("log_evidence").name for seed in range(30)]
    assert best.count("3") >= 27


def test_evidence_and_held_out_score_match_the_gaussian_marginal():
    X, y = cubic(0, n=15)
    fixed = {"weight_precision": 2.0, "noise_precision": 4.0, "fit_intercept": False}
    models = {degree: polynomial(degree, **fixed) for degree in (3, 4)}
    table = compare(models, X, y, cv=LeaveOneOut(), prior=[1, 3])
    logs, held_out = [], []
    for degree in models:
        design = X ** np.arange(1, degree + 1)
        cov = design @ design.T / 2 + np.eye(15) / 4
        logs.append(stats.multivariate_normal(cov=cov).logpdf(y))
        inverse = np.linalg.inv(cov)
        precision = inverse.diagonal()
        held_out.append(stats.norm(0, precision**-0.5).logpdf(inverse @ y / precision))
    logs, held_out = np.array(logs), np.array(held_out)
    gaps = held_out - held_out[held_out.mean(axis=1).argmax()]
    joint = np.exp(logs) * [1, 3]
    expected = {
        "log_evidence": logs,
        "log_bayes_factor": logs - logs.max(),
        "probability": joint / joint.sum(),
        "log_score": held_out.mean(axis=1),
        "log_score_se": held_out.std(axis=1, ddof=1) * np.sqrt(1 / 15 + 1 / 14),
        "log_score_gap": gaps.mean(axis=1),
        "log_score_gap_se": gaps.std(axis=1, ddof=1) * np.sqrt(1 / 15 + 1 / 14),
    }
    for name, values in expected.items():
        assert_allclose(table.to_dataframe()[name], values, rtol=1e-8, err_msg=name)
    assert_allclose(table.bayes_factor(3, 4), np.exp(logs[0] - logs[1]))


def test_each_model_has_only_its_own_figures():
    X, y = cubic(0)
    table = compare([polynomial(3), Level(), LinearRegression(), Level()], X, y)
    bayes, level, plain, twin = table
    assert (bayes.bic, bayes.probability, level.log_evidence) == (None, 1, None)
    assert_allclose(level.bic, 60 * np.log(2 * np.pi * np.e * y.var()) + 2 * np.log(60))
    assert (table.best(), table.best("bic"), twin.name) == (bayes, level, "Level-2")
    assert table.to_dataframe().row(2) == (plain.name, *[None] * 8)
    assert str(table).splitlines()[3].split() == ["LinearRegression", *"-" * 8]
    with pytest.raises(InputError, match="'Level' has no evidence"):
        table.bayes_factor(bayes.name, "Level")


def test_figures_are_read_through_searches_and_need_a_fit():
    X, y = cubic(0)
    search = GridSearchCV(polynomial(1), {"polynomial__degree": [1, 3]}, cv=2).fit(X, y)
    assert log_evidence(search) == polynomial(3).fit(X, y)[-1].log_evidence_
    for figure in (log_evidence, bic):
        with pytest.raises(NotFittedError):
            figure(polynomial(3))


def test_repeated_folds_and_grouped_copies_do_not_shrink_the_error():
    X, y = cubic(0, n=20)
    folds = list(KFold(4).split(X))
    once = compare([Level()], X, y, cv=folds).best()
    assert_allclose(compare([Level()], X, y, cv=folds * 3).best().log_score_se, once.log_score_se)
    alone = compare([Level()], X, y, cv=20).best()
    groups = np.tile(np.arange(20), 3)
    copied = compare([Level()], X[groups], y[groups], cv=20, groups=groups).best()
    assert_allclose([copied.log_score, copied.log_score_se], [alone.log_score, alone.log_score_se])


def test_classifiers_are_scored_by_log_loss_and_a_joint_bic_is_flagged():
    X, y = cubic(0)
    labels = (y > 0).astype(int)
    table = compare([LogisticRegression(), CountedNB()], X, labels, cv=KFold(3))
    peer = cross_val_score(LogisticRegression(), X, labels, cv=KFold(3), scoring="neg_log_loss")
    assert_allclose(table["LogisticRegression"].log_score, peer.mean())
    assert "The BIC of CountedNB" in str(table)


def test_a_class_with_one_row_is_left_unscored():
    X, y = cubic(0)
    labels = np.where(y > 0, "up", "down")
    labels[0] = "odd"
    with pytest.warns(DataWarning, match="'odd'"):
        assert np.isfinite(compare([LogisticRegression()], X, labels, cv=KFold(3)).best().log_score)


def test_dataframes_give_the_same_table():
    X, y = cubic(0)
    pd = pytest.importorskip("pandas")
    expected = compare([polynomial(3)], X, y)
    for frame in (pl.DataFrame({"x": X[:, 0]}), pd.DataFrame({"x": X[:, 0]}, index=y), X.tolist()):
        assert compare([polynomial(3)], frame, pl.Series(y)) == expected


def test_probabilities_survive_huge_log_evidences():
    assert_allclose(model_probabilities([-1e6, -1e6 + np.log(3), -np.inf]), [0.25, 0.75, 0])
    with pytest.raises(InputError, match="None"):
        model_probabilities([1.0, None])


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([], {}, "no models"),
        (polynomial(1), {}, "list or dict"),
        ([Level], {}, "instance"),
        ([("a", Level()), ("a", Level())], {}, "named 'a'"),
        ([Level(), LogisticRegression()], {}, "not a regressor"),
        ([Level()], {"prior": [1, 1]}, "prior"),
        ([Level()], {"cv": 1}, "cv"),
        ([Level()], {"cv": "loo"}, "cv"),
        ([Level()], {"cv": [([0, 1, 2], [2])]}, "disjoint"),
        ([Level()], {"cv": [([0, 1], [99])]}, "row indices"),
        ([Level()], {"groups": [1, 2]}, "groups"),
    ],
)
def test_bad_arguments_are_named(models, options, message):
    with pytest.raises(InputError, match=message):
        compare(models, *cubic(0), **options)


def test_notes_give_the_reason_that_a_bic_is_not_comparable():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 4 == 0
    X[y] += 1
    models = {
        "plain": linear.LogisticRegression(),
        "balanced": linear.LogisticRegression(class_weight="balanced"),
        "joint": linear.GaussianDiscriminant(),
    }
    weighted, joint = compare(models, X, y, cv=None).notes
    assert "balanced weights each row by its class_weight" in weighted
    assert "joint is not based on p(y | X)" in joint
