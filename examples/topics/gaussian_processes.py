"""Find which input matters to a Gaussian process, and classify with each approximation.

Run: python examples/topics/gaussian_processes.py (a few seconds)
"""

import numpy as np
from scipy.special import expit

from occamkit import gp, kernels


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(60, 2))
    y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, 60)
    model = gp.GPRegressor(kernels.RBF(length_scale=[1.0, 1.0])).fit(X, y)
    print(f"Only the first input matters, and the evidence chooses {model.kernel_}")
    for name, fit in {
        "Exact": model,
        "Averaged over hyperparameters": gp.GPRegressor(hyperparameter_draws=8).fit(X, y),
        "Through 15 points": gp.SparseGPRegressor(n_inducing=15).fit(X, y),
    }.items():
        dist = fit.predict_dist([[0.8, 0.0]])
        print(f"{name}: {dist.mean()[0]:.2f} ± {dist.std()[0]:.2f} where the truth is 1.00")

    labels = rng.random(60) < expit(3 * y)
    for method in ("laplace", "ep", "variational", "sampling"):
        classifier = gp.GPClassifier(9 * kernels.RBF(1.0), optimize=False, method=method)
        chance = classifier.fit(X[:, :1], labels).predict_proba([[0.8]])[0, 1]
        print(f"{method:<12}gives {chance:.2f} where the true chance is {expit(3):.2f}")


if __name__ == "__main__":
    main()
