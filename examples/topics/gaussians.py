"""Estimate a Gaussian, condition it, and watch averages become Gaussian.

Run: python examples/topics/gaussians.py (a few seconds)
"""

import numpy as np
from scipy.stats import kstest

from occamkit.distributions import MultivariateNormal, fit_gaussian, kl_divergence


def main() -> None:
    rng = np.random.default_rng(0)
    truth = MultivariateNormal([0, 1], [[1, 1.6], [1.6, 4]])
    rows = truth.sample(200, rng)
    for covariance in ("full", "diagonal", "isotropic"):
        lost = kl_divergence(truth, fit_gaussian(rows, covariance))
        print(f"Nats lost if the covariance is {covariance}: {lost:.3f}")
    pairs = rng.normal(size=(1000, 2))
    for unbiased in (False, True):
        mean = np.mean([fit_gaussian(pair, unbiased=unbiased).cov for pair in pairs])
        print(f"Mean estimate of the variance 1 from two numbers, {unbiased=}: {mean:.2f}")

    along, across = truth.mahalanobis([[1, 3], [1, -1]])
    print(f"Equally far points lie {along:.1f} and {across:.1f} standard deviations out")
    beliefs = {
        "alone": truth.marginal([1]),
        "given that the first is 1": truth.conditional([0], [1.0]),
        "given that their sum reads 4": truth.linear_posterior([[1, 1]], 0.5, [4]).marginal([1]),
    }
    for name, belief in beliefs.items():
        print(f"The second coordinate {name}: {belief.mean[0]:.2f} ± {belief.cov[0, 0] ** 0.5:.2f}")
    reading = truth.linear_marginal([[1, 1]], 0.5)
    print(
        f"That reading, before it is seen: {reading.mean[0]:.2f} ± {reading.cov[0, 0] ** 0.5:.2f}"
    )

    for n in (1, 10, 100):
        averages = rng.exponential(size=(5000, n)).mean(axis=1)
        gap = kstest(averages, fit_gaussian(averages).marginals().cdf).statistic
        print(f"Averages of {n} waiting times: the cdf is within {gap:.3f} of a Gaussian's")


if __name__ == "__main__":
    main()
