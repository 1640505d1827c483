import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF

from occamkit.inference import BernoulliLogit, WeightSpace, find_mode
from occamkit.inference._likelihoods import class_likelihood


class FunctionSpace:
    """GP classification with f = K a, which the same solver must serve."""

    def __init__(self, gram, codes):
        self.gram, self.codes = gram, codes

    def evaluate(self, a):
        f = self.gram @ a
        log_density, gradient, curvature = BernoulliLogit().expand(f[:, None], self.codes)
        system = np.eye(len(a)) + curvature.diagonal * self.gram
        return log_density.sum() - a @ f / 2, (gradient[:, 0] - a, system)

    def newton_step(self, state):
        gradient, system = state
        step = np.linalg.solve(system, gradient)
        return step, gradient @ self.gram @ step


def test_function_space_evidence_matches_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2))
    y = (X[:, 0] + rng.normal(size=40) > 0).astype(int)
    kernel = 4.0 * RBF(1.5)
    mode = find_mode(FunctionSpace(kernel(X), y), np.zeros(40), max_iter=50, tol=1e-6)
    peer = GaussianProcessClassifier(kernel, optimizer=None).fit(X, y)
    evidence = mode.log_evidence(np.linalg.slogdet(mode.state[1])[1])
    assert evidence == pytest.approx(peer.log_marginal_likelihood_value_, abs=1e-7)


def random_problem(n_classes, n=60, p=3):
    rng = np.random.default_rng(0)
    design, codes = rng.normal(size=(n, p)), rng.integers(n_classes, size=n)
    weights, precision = rng.uniform(size=n), rng.uniform(0.1, 1, size=p)
    return WeightSpace(class_likelihood(n_classes), design, codes, weights, precision)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_weight_space_derivatives_match_finite_differences(n_classes):
    problem = random_problem(n_classes)
    point, direction = np.random.default_rng(1).normal(size=(2, n_classes - 1, 3))
    state = problem.evaluate(point)[1]
    up, down = (problem.evaluate(point + h * direction) for h in (1e-6, -1e-6))
    assert_allclose(np.sum(state.gradient * direction), (up[0] - down[0]) / 2e-6, rtol=1e-7)
    bend = (down[1].gradient - up[1].gradient) / 2e-6
    assert_allclose(problem.factor(state).solve(bend), direction, atol=1e-7)


def test_damping_recovers_from_a_start_where_full_steps_diverge():
    problem = random_problem(2)
    mode = find_mode(problem, np.full((1, 3), 100.0), max_iter=50, tol=1e-6)
    assert mode.converged
    assert_allclose(mode.state.gradient, 0, atol=1e-9)


def test_sampled_hessians_still_lead_to_the_exact_mode():
    problem = random_problem(4, n=41_000, p=100)
    mode = find_mode(problem, np.zeros((3, 100)), max_iter=50, tol=1e-6)
    assert problem.is_sketched
    assert_allclose(mode.state.gradient, 0, atol=1e-4)
