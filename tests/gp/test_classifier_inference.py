"""The four ways to a classifier's posterior, against a peer, dense algebra and quadrature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize
from scipy.special import expit, log_expit, log_softmax, logsumexp, softmax
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as peer

from occamkit.errors import ConvergenceWarning
from occamkit.gp.classification import GPClassifier, _newton, _propagation, _sampling
from occamkit.gp.classification._labels import Labels
from occamkit.gp.classification._laplace import LaplaceEvidence
from occamkit.gp.classification._moment_matching import match_moments
from occamkit.gp.classification._propagation import PropagationEvidence, VariationalEvidence
from occamkit.inference import _hamiltonian
from occamkit.kernels import RBF, Linear, Matern


def labelled(n, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    y = (2 * X @ rng.normal(size=(2, n_classes)) + rng.gumbel(size=(n, n_classes))).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    return X, y


def textbook(kernel, method="laplace", **options):
    return GPClassifier(kernel, normalize=False, optimize=False, method=method, **options)


def latent_moments(model, X):
    latent = model.predict_latent(X)
    normals = latent if isinstance(latent, tuple) else (latent,)
    return np.array([(each.mean(), each.std()) for each in normals]).transpose(1, 2, 0)


@pytest.mark.parametrize(("n", "amplitude"), [(30, 1.0), (30, 1e4), (250, 20.0)])
def test_binary_laplace_matches_scikit_learn(n, amplitude):
    X, y = labelled(n, 2)
    kernel = amplitude * peer.RBF([1.0, 2.0])
    theirs = GaussianProcessClassifier(kernel, optimizer=None).fit(X, y)
    value, gradient = theirs.log_marginal_likelihood(kernel.theta, eval_gradient=True)

    ours = textbook(amplitude * RBF([1.0, 2.0])).fit(X, y)
    evidence = LaplaceEvidence(X, Labels.of(y, center=False))

    assert ours.log_evidence_ == pytest.approx(value, abs=1e-6)
    assert_allclose(evidence.value_and_gradient(ours.kernel_)[1], gradient, atol=1e-6)
    # The two approximate the average of the sigmoid differently.
    assert_allclose(ours.predict_proba(X + 0.3), theirs.predict_proba(X + 0.3), atol=0.02)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_laplace_matches_dense_algebra(n_classes):
    X, y = labelled(20, n_classes)
    kernel, new = 5.0 * Matern(1.5), X[:5] + 0.4
    counts = np.bincount(y)
    # Two classes have the scores (0, f); more have one process each.
    free = np.eye(n_classes)[1:] if n_classes == 2 else np.eye(n_classes)
    prior, lift = np.kron(kernel(X), np.eye(len(free))), np.kron(np.eye(20), free)
    dual = np.zeros(len(prior))
    for _ in range(30):
        probs = softmax((prior @ dual @ lift).reshape(20, -1) + np.log(counts), axis=1)
        blocks = np.diag(probs.ravel()) - np.einsum(
            "ij,ia,jb->iajb", np.eye(20), probs, probs
        ).reshape(probs.size, -1)
        W, gradient = lift @ blocks @ lift.T, lift @ (np.eye(n_classes)[y] - probs).ravel()
        system = np.eye(len(prior)) + W @ prior
        dual += np.linalg.solve(system, gradient - dual)
    log_joint = np.log(probs[range(20), y]).sum() - dual @ prior @ dual / 2
    contrast = np.ones((1, 1)) if n_classes == 2 else np.eye(n_classes) - 1 / n_classes
    cross = np.kron(kernel(new, X), contrast)
    offset = np.log(counts[1] / counts[0]) if n_classes == 2 else contrast @ np.log(counts)
    explained = np.diag(cross @ np.linalg.solve(system, W) @ cross.T)

    model = GPClassifier(kernel, optimize=False).fit(X, y)
    mean, std = latent_moments(model, new)

    assert model.log_evidence_ == pytest.approx(log_joint - np.linalg.slogdet(system)[1] / 2)
    assert_allclose(mean, (cross @ dual).reshape(5, -1) + offset, atol=1e-7)
    assert_allclose(std.ravel() ** 2, 5 * contrast[0, 0] - explained, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "n"),
    [(LaplaceEvidence, 200), (PropagationEvidence, 25), (VariationalEvidence, 25)],
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_gradient_matches_finite_differences(kind, n, n_classes, monkeypatch):
    # A difference magnifies what the searches leave undone 500 times.
    monkeypatch.setattr(_propagation, "_TOLERANCE", 1e-6)
    monkeypatch.setattr(_newton, "_TOLERANCE", 1e-6)
    X, y = labelled(n, n_classes)
    kernel = 6.0 * Matern([1.0, 2.0]) + 0.5 * Linear()
    evidence = kind(X, Labels.of(y, center=True))

    _, gradient = evidence.value_and_gradient(kernel)

    def at(step):
        return evidence.value(kernel.with_theta(kernel.theta + step))

    differences = [(at(step) - at(-step)) / 2e-3 for step in 1e-3 * np.eye(len(gradient))]
    assert_allclose(gradient, differences, atol=1e-4)


@pytest.mark.parametrize(("mean", "variance"), [(0, 1e-4), (1, 2), (-8, 1), (6, 5), (-30, 2500)])
def test_site_moments_match_adaptive_quadrature(mean, variance):
    log_factors = [log_expit, lambda z: z - np.exp(min(z, 50)), lambda z: -np.exp(min(z, 50))]
    both = [
        match_moments(seen, np.full(seen.shape, mean * 1.0), np.full(seen.shape, variance * 1.0))
        for seen in (np.array([[1.0]]), np.array([[1.0, 0.0]]))
    ]
    sd = np.sqrt(variance)
    for log_factor, found in zip(
        log_factors, np.hstack([np.vstack(m) for m in both]).T, strict=True
    ):

        def moments(t, log_factor=log_factor):
            return np.exp(log_factor(mean + sd * t) - t * t / 2) * t ** np.arange(3)

        edges = np.clip((np.array([-5, 0, 5]) - mean) / sd, -11, 11)
        mass, first, second = integrate.quad_vec(moments, -12, 12, points=edges, epsrel=1e-11)[0]
        spread = variance * (second / mass - (first / mass) ** 2)
        expected = np.log(mass / np.sqrt(2 * np.pi)), first / mass / sd, 1 / spread - 1 / variance
        assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def exact_posterior(kernel, X, y, n_classes):
    """Return the evidence, and each distinct point's probabilities and latent moments."""
    sites, where = np.unique(X, axis=0, return_inverse=True)
    m = n_classes - 1
    root = np.linalg.cholesky(np.kron(kernel(sites), np.eye(m) + (m > 1)))
    nodes, weights = np.polynomial.hermite_e.hermegauss(40 if m == 1 else 18)
    grid = np.indices((len(nodes),) * len(root)).reshape(len(root), -1).T
    latent = (nodes[grid] @ root.T).reshape(len(grid), len(sites), m)
    scores = np.pad(latent, ((0, 0), (0, 0), (1, 0)))
    log_probs = log_softmax(scores, axis=2)
    log_mass = np.log(weights / weights.sum())[grid].sum(axis=1)
    log_mass += log_probs[:, where.ravel(), y].sum(axis=1)
    shares = softmax(log_mass)
    shown = latent if m == 1 else scores - scores.mean(axis=2, keepdims=True)
    mean = np.tensordot(shares, shown, 1)
    std = np.sqrt(np.tensordot(shares, (shown - mean) ** 2, 1))
    return logsumexp(log_mass), np.tensordot(shares, np.exp(log_probs), 1), mean, std


@pytest.mark.parametrize(
    ("kernel", "x", "y"),
    [
        (9.0 * RBF(1.0), [0, 1, 2, 2], [0, 1, 1, 1]),
        (2.0 * RBF(1.0), [0, 0, 0, 1, 1], [0, 0, 1, 2, 2]),
    ],
    ids=["binary", "softmax"],
)
def test_methods_match_quadrature_on_a_tiny_case(kernel, x, y):
    X = np.array(x, dtype=float)[:, None]
    sites = np.unique(X, axis=0)
    evidence, probs, mean, std = exact_posterior(kernel, X, y, max(y) + 1)

    for method in ("ep", "sampling"):
        model = textbook(kernel, method, n_draws=6000).fit(X, y)
        assert model.log_evidence_ == pytest.approx(evidence, abs=0.02)
        assert_allclose(model.predict_proba(sites), probs, atol=0.015)
        assert_allclose(latent_moments(model, sites), [mean, std], atol=0.09)
    bound = textbook(kernel, "variational").fit(X, y)
    assert evidence - 0.5 < bound.log_evidence_ < evidence
    assert_allclose(bound.predict_proba(sites), probs, atol=0.04)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_expectation_propagation_agrees_with_sampling_where_laplace_does_not(n_classes):
    X, y = labelled(40, n_classes)
    kernel, new = 50.0 * RBF([1.5, 2.0]), labelled(30, n_classes, seed=1)[0]
    reference = textbook(kernel, "sampling", n_draws=2500).fit(X, y).predict_proba(new)

    def error(method):
        return np.abs(textbook(kernel, method).fit(X, y).predict_proba(new) - reference).max()

    assert error("ep") < 0.03
    assert error("laplace") > 0.06


@pytest.mark.parametrize("method", ["laplace", "ep", "variational"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_evidence_without_a_function_is_that_of_the_base_rates(method, n_classes):
    X, y = labelled(30, n_classes)
    shares = np.bincount(y) / 30

    model = GPClassifier(1e-8 * RBF(1.0), optimize=False, method=method).fit(X, y)

    assert model.log_evidence_ == pytest.approx(np.log(shares[y]).sum(), abs=1e-4)
    assert_allclose(model.predict_proba(X[:1])[0], shares, atol=1e-5)


def test_variational_evidence_is_the_maximum_of_its_bound():
    # Two unrelated rows, so the bound is twice that of one Gaussian N(m, v) under N(0, 6).
    def negative_bound(point):
        m, v, p = point[0], np.exp(point[1]), expit(point[2])
        expected = m - p * p * v / 2 - np.logaddexp(0, m + (1 - 2 * p) * v / 2)
        return ((v + m * m) / 6 - 1 - np.log(v / 6)) / 2 - expected

    best = optimize.minimize(negative_bound, np.zeros(3), tol=1e-8)
    model = textbook(6.0 * RBF(0.01), "variational").fit([[0.0], [1.0]], [0, 1])

    assert model.log_evidence_ == pytest.approx(-2 * best.fun, abs=1e-6)
    assert_allclose(
        latent_moments(model, [[1.0]]).ravel(), [best.x[0], np.exp(best.x[1] / 2)], 1e-3
    )


def test_probabilities_average_the_sigmoid_over_the_latent_distribution():
    X, y = labelled(30, 2)
    model = textbook(30.0 * RBF(1.0), "ep").fit(X, y)
    mean, std = latent_moments(model, X + 0.5)
    t = np.linspace(-8, 8, 2001)

    expected = np.trapezoid(expit(mean + std * t) * norm.pdf(t), t)

    assert_allclose(model.predict_proba(X + 0.5)[:, 1], expected, atol=3e-4)


def test_chains_that_have_not_mixed_warn(monkeypatch):
    monkeypatch.setattr(_sampling, "_WARM_UP", 0)
    monkeypatch.setattr(_hamiltonian, "_PATH_LENGTH", 0.01)
    with pytest.warns(ConvergenceWarning, match="chains disagree"):
        textbook(4.0 * RBF(1.0), "sampling", n_draws=10).fit(*labelled(20, 2))
