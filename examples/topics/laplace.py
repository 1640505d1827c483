"""Put a Gaussian at the mode of a density, and see where that helps.

Run: python examples/topics/laplace.py (a few seconds)
"""

from scipy import stats

from occamkit.distributions import MultivariateNormal
from occamkit.inference import laplace_approximation
from occamkit.linear import update_logistic


def main() -> None:
    skewed = stats.gamma(3)
    low, high = skewed.interval(0.9)
    print(f"A gamma density has the integral 1, and 90% of it from {low:.2f} to {high:.2f}")
    for name, positive in (("as it is", []), ("on the log scale", [0])):
        found = laplace_approximation(skewed.logpdf, start=1.0, positive=positive)
        (low,), (high,) = found.marginal(0).interval(0.9)
        print(
            f"Approximated {name}: log integral {found.log_normalizer:.3f}, {low:.2f} to {high:.2f}"
        )

    for name, prior in (
        ("any coin", MultivariateNormal(0, 9)),
        ("a fair-looking one", MultivariateNormal(0, 0.1)),
    ):
        heads = update_logistic(prior, [[1]] * 3, [1, 1, 1]).predict_dist([[1]]).probs[0, 1]
        print(f"After three heads, the chance of a fourth with {name}: {heads:.2f}")


if __name__ == "__main__":
    main()
