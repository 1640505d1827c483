import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from occamkit.errors import InputError
from occamkit.gp import GPRegressor
from occamkit.inference._gp_evidence import GPEvidence
from occamkit.kernels import RBF

X, Y, FACTORS = np.random.default_rng(0).uniform(0.1, 4, (3, 30))
X = X[:, None]


def test_each_row_has_its_own_noise():
    ours = GPRegressor(RBF(0.7), 0.2, normalize=False, optimize=False)
    ours.fit(X, Y, noise_factors=FACTORS).posterior_.release()
    peer = GaussianProcessRegressor(kernels.RBF(0.7), alpha=0.2 * FACTORS, optimizer=None).fit(X, Y)
    mean, std = peer.predict(X + 0.1, return_std=True)
    assert_allclose(ours.predict(X + 0.1, return_std=True), [mean, np.sqrt(std**2 + 0.2)])
    assert_allclose(ours.log_evidence_, peer.log_marginal_likelihood_value_)


def test_the_noise_gradient_matches_differences():
    evidence = GPEvidence(X, Y, FACTORS)
    low, high = (evidence.value_and_gradient(RBF(), np.exp(step))[0] for step in (-1e-5, 1e-5))
    assert_allclose(evidence.value_and_gradient(RBF(), 1.0)[1][-1], (high - low) / 2e-5, rtol=1e-6)


@pytest.mark.parametrize("factors", [FACTORS[1:], -FACTORS, np.nan * FACTORS])
def test_bad_factors_are_refused(factors):
    with pytest.raises(InputError, match="noise_factors"):
        GPRegressor().fit(X, Y, noise_factors=factors)
