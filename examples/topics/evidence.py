"""Let the evidence set a prior's strength, choose a model, and switch weights off.

Run: python examples/topics/evidence.py (a few seconds)
"""

import numpy as np
from scipy.special import expit
from sklearn.pipeline import make_pipeline

from occamkit import basis, linear, selection
from occamkit.distributions import MultivariateNormal


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6))
    signal = X @ [2, -1, 0, 0, 0, 0]
    y = signal + rng.normal(0, 0.5, 100)
    for name, mean in (("right", [2, -1]), ("wrong", [-1, 2])):
        prior = MultivariateNormal(mean, 0.25 * np.eye(2))
        found = linear.update_regression(prior, X[:5, :2], y[:5], noise_precision=4)
        print(f"Log evidence of five rows, under a prior that is {name}: {found.log_evidence:.1f}")

    model = linear.BayesianLinearRegression(fit_intercept=False, normalize=False).fit(X, y)
    print(
        f"By search: alpha {model.weight_precision_:.3f}, gamma {model.effective_parameters_:.3f}"
    )
    for many_rows in (False, True):
        steps = linear.reestimate_regression(X, y, many_rows=many_rows)
        count = len(steps.log_evidence_path)
        print(f"By {count} re-estimations, {many_rows=}: alpha {steps.weight_precision[0]:.3f}")

    labels = rng.random(100) < expit(signal)
    print("With a precision for each weight:")
    print(f"  {linear.ARDRegression().fit(X, y).coef_.round(2)} by sequential steps")
    sparse = linear.reestimate_regression(X, y, per_weight=True).posterior
    print(f"  {sparse.weights.mean.round(2)} by re-estimation")
    sparse = linear.reestimate_logistic(X, labels, per_weight=True).posterior
    print(f"  {sparse.weights.mean.round(2)} from labels alone")

    x = X[:, :1]
    y = x[:, 0] ** 2 + rng.normal(0, 0.5, 100)
    models = {
        d: make_pipeline(basis.Polynomial(d), linear.BayesianLinearRegression()) for d in (1, 2, 3)
    }
    table = selection.compare(models, x, y)
    print(f"Bayes factor of a parabola over a cubic: {table.bayes_factor(2, 3):.0f}")
    blend = selection.AveragingRegressor(models, weighting="evidence").fit(x, y)
    print(f"The models' mixture predicts {blend.predict([[2.0]])[0]:.2f} where the truth is 4")
    for degree in models:
        fit = make_pipeline(basis.Polynomial(degree), linear.LeastSquares()).fit(x, y)
        print(f"BIC of degree {degree}: {selection.bic(fit):.0f}")


if __name__ == "__main__":
    main()
