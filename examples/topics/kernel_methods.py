"""Build kernels, check them, and predict from the training rows alone.

Run: python examples/topics/kernel_methods.py (a few seconds)
"""

import numpy as np
from sklearn.datasets import make_circles

from occamkit import basis, kernels, smoothing
from occamkit.linear import Ridge


def main() -> None:
    rng = np.random.default_rng(0)
    X, labels = make_circles(160, noise=0.12, factor=0.5, random_state=0)
    y = np.sin(3 * X[:, 0]) + rng.normal(0, 0.1, 160)
    dot = kernels.Linear(offset=1.0)
    built = {
        "from features": kernels.BasisKernel(basis.Gaussian(5).fit(X)),
        "polynomial": kernels.Polynomial(3),
        "Gaussian": kernels.RBF(1.0),
        "sum and product": 2 * kernels.RBF(1.0) * dot + dot,
        "exponentiated": kernels.Exp(dot),
        "modulated": kernels.Modulated(dot, lambda x: x[:, 0]),
        "mapped": kernels.Mapped(dot, np.tanh),
        "quadratic form": kernels.QuadraticForm([[2, 1], [1, 1]]),
        "on one column": kernels.OnColumns(dot, 0),
        "sigmoid": kernels.Sigmoid(),
    }
    for name, kernel in built.items():
        print(f"{name:<16} is valid here: {kernels.is_positive_semidefinite(kernel, X)}")
    subsets = kernels.SetKernel()([set("abc")], [set("bcd")])[0, 0]
    triplets = kernels.SpectrumKernel(3)(["GATTACA"], ["ATTAC"])[0, 0]
    print(f"abc and bcd share {subsets:.0f} subsets; GATTACA and ATTAC, {triplets:.0f} triplets")

    primal = Ridge(1.0, fit_intercept=False).fit(X, y).predict(X[:1])[0]
    dual = smoothing.KernelRidge(1.0, kernel="linear").fit(X, y).predict(X[:1])[0]
    print(f"Ridge regression predicts {primal:.6f} from weights, and {dual:.6f} from rows")
    for model, target in (
        (smoothing.KernelRidge(), y),
        (smoothing.NadarayaWatson(), y),
        (smoothing.ParzenClassifier(), labels),
        (smoothing.NeighborsClassifier(), labels),
        (smoothing.KernelFisher(), labels),
    ):
        score = model.fit(X[:80], target[:80]).score(X[80:], target[80:])
        print(f"{type(model).__name__} scores {score:.2f} on held-out rows")
    for density in (smoothing.ParzenDensity(), smoothing.NeighborsDensity()):
        ring, outside = np.exp(density.fit(X).score_samples([[0.5, 0], [2, 0]]))
        print(f"{type(density).__name__}: {ring:.3f} on the inner ring, {outside:.3f} outside")


if __name__ == "__main__":
    main()
