import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit, logsumexp, softmax
from sklearn import linear_model
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score

from occamkit.linear import BayesianLogisticRegression

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")


def make_data(n_classes, n=150, d=3, signal=1.0):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, d))
    scores = signal * X @ rng.normal(size=(d, n_classes))
    return X * rng.uniform(0.5, 2, d), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize(("d", "fit_intercept"), [(1, False), (2, False), (1, True)])
def test_evidence_and_probabilities_match_quadrature(d, fit_intercept):
    X, y = make_data(2, d=d)
    model = BayesianLogisticRegression(weight_precision=0.5, fit_intercept=fit_intercept).fit(X, y)

    design = np.column_stack([X, np.ones((len(X), int(fit_intercept)))])
    p = design.shape[1]
    axis, step = np.linspace(-5, 5, 121, retstep=True)
    grid = axis[np.indices([121] * p).reshape(p, -1).T]
    log_joint = log_expit(grid @ design.T * (2 * y - 1)).sum(axis=1)
    log_joint += d / 2 * np.log(0.5 / (2 * np.pi)) - 0.25 * (grid[:, :d] ** 2).sum(axis=1)
    if fit_intercept:
        log_joint -= 0.5 * np.log(2 * np.pi * (1 + X.var(axis=0).sum() / 0.5))
    assert model.log_evidence_ == pytest.approx(logsumexp(log_joint) + p * np.log(step), abs=0.03)
    expected = softmax(log_joint) @ expit(grid @ design.T)
    assert_allclose(model.predict_proba(X)[:, 1], expected, atol=0.015)


def test_softmax_matches_laplace_over_all_the_class_weights():
    X, y = make_data(3)
    X[:, 2] = 0
    model = BayesianLogisticRegression(weight_precision=2, fit_intercept=False).fit(X, y)

    peer = linear_model.LogisticRegression(C=0.5, fit_intercept=False, tol=1e-12).fit(X, y)
    probs = peer.predict_proba(X)
    hessian = 2 * np.eye(9) + sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer(x, x)) for p, x in zip(probs, X, strict=True)
    )
    cov = np.linalg.inv(hessian)
    log_joint = -log_loss(y, probs, normalize=False) - np.sum(peer.coef_**2)
    assert_allclose(model.coef_, peer.coef_, atol=1e-5)
    assert_allclose(model.coef_cov_, cov, atol=1e-5)
    assert_allclose(model.log_evidence_, log_joint - np.linalg.slogdet(hessian / 2)[1] / 2, 1e-6)
    assert_allclose(model.effective_parameters_, 9 - 2 * np.trace(cov), rtol=1e-5)
    for contrast, latent in zip(np.eye(3) - 1 / 3, model.predict_latent(X), strict=True):
        rows = np.kron(contrast, X)
        assert_allclose(latent.mean(), rows @ peer.coef_.ravel(), atol=1e-4)
        assert_allclose(latent.variance(), np.einsum("ij,jk,ik->i", rows, cov, rows), rtol=1e-4)


def test_binary_posterior_includes_the_intercept():
    X, y = make_data(2)
    X += 3
    model = BayesianLogisticRegression(weight_precision=2).fit(X, y)
    peer = linear_model.LogisticRegression(C=0.5, solver="newton-cg", tol=1e-12).fit(X, y)
    design = np.column_stack([X, np.ones(len(X))])
    cov = np.linalg.inv(
        design.T * peer.predict_proba(X).prod(axis=1) @ design + np.diag([2, 2, 2, 0])
    )
    latent = model.predict_latent(X)
    assert_allclose(model.coef_cov_, cov[:3, :3], atol=1e-6)
    assert_allclose(latent.mean(), peer.decision_function(X), atol=1e-5)
    assert_allclose(latent.variance(), np.einsum("ij,jk,ik->i", design, cov, design), rtol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("signal", [0.0, 1.0, 30.0])
def test_the_chosen_prior_has_the_highest_evidence(n_classes, signal):
    X, y = make_data(n_classes, signal=signal)
    model = BayesianLogisticRegression(normalize=False).fit(X, y)
    scan = [
        BayesianLogisticRegression(weight_precision=precision).fit(X, y).log_evidence_
        for precision in model.weight_precision_ * np.exp([0, -6, -2, -1, -0.3, 0.3, 1, 2, 6])
    ]
    assert model.log_evidence_ == pytest.approx(scan[0], abs=1e-4)
    assert model.log_evidence_ > max(scan) - 0.03


def test_the_order_of_the_classes_does_not_matter():
    X, y = make_data(4)
    forward, backward = (BayesianLogisticRegression().fit(X, labels) for labels in (y, -y))
    assert_allclose(forward.predict_proba(X), backward.predict_proba(X)[:, ::-1], atol=1e-6)


def held_out_loss(X, y, **arguments):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = BayesianLogisticRegression(**arguments)
    return -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()


def test_variance_is_scaled_down_only_for_nearly_separable_classes():
    X, y = load_wine(return_X_y=True)
    assert held_out_loss(X, y) < 0.1 < 0.2 < held_out_loss(X, y, variance_scale=1)
    assert BayesianLogisticRegression().fit(*make_data(2)).variance_scale_ == 1


def test_penguins(shared_data):
    table = pd.read_csv(shared_data / "penguins.csv").dropna()
    assert held_out_loss(table.filter(regex="_mm|_g"), table["species"]) < 0.05


def test_pima(shared_data):
    train, test = (pd.read_csv(shared_data / f"pima_{part}.csv") for part in ("train", "test"))
    model = BayesianLogisticRegression().fit(train.iloc[:, :7], train["type"])
    assert log_loss(test["type"], model.predict_proba(test.iloc[:, :7])) < 0.445
