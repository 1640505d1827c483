"""Fit one noisy wave with each basis, each penalty, and one row at a time.

Run: python examples/topics/linear_regression.py (a few seconds)
"""

import numpy as np
from sklearn.pipeline import make_pipeline

from occamkit import basis, decision, linear, selection
from occamkit.distributions import LogWarp, Normal, Transformed


def main() -> None:
    rng = np.random.default_rng(0)
    X, grid = rng.uniform(size=(80, 1)), np.linspace(0, 1, 200)[:, None]
    y = np.sin(2 * np.pi * X[:, 0]) + rng.normal(0, 0.3, 80)
    print("Distance from the true wave, by basis:")
    for features in (
        basis.Polynomial(3),
        basis.Gaussian(7),
        basis.Sigmoid(7),
        basis.Spline(4),
        basis.Fourier(1, period=1),
        basis.Wavelet(3),
    ):
        error = make_pipeline(features, linear.LeastSquares()).fit(X, y).predict(grid)
        error -= np.sin(2 * np.pi * grid[:, 0])
        print(f"  {type(features).__name__:<11}{np.sqrt(np.mean(error**2)):.3f}")

    X = rng.normal(size=(80, 6))
    y = X @ [2, -1, 0, 0, 0, 0] + rng.normal(0, 0.5, 80)
    print("Weights, which are truly 2, -1 and four zeros:")
    for model in (
        linear.LeastSquares(),
        linear.LMSRegressor(random_state=0),
        linear.Ridge(20),
        linear.BridgeRegression(q=0.5, alpha=4),
        linear.Lasso(0.15),
    ):
        print(f"  {type(model).__name__:<17}{model.fit(X, y).coef_.round(2)}")
    both = linear.LeastSquares().fit(X, np.column_stack([y, 3 * y]))
    print(f"The first weight of the two outputs y and 3 y: {both.coef_[:, 0].round(2)}")
    spread = selection.bootstrap_parameters(linear.LeastSquares(), X, y, n_repeats=100)
    print(f"Standard errors by the bootstrap: {spread.standard_error.round(2)}")

    skewed = Transformed(Normal(0, 1), LogWarp())
    for loss in ("squared", "absolute"):
        print(
            f"Best guess of a log-normal, {loss} loss: {decision.best_point(skewed, loss)[0]:.2f}"
        )


if __name__ == "__main__":
    main()
