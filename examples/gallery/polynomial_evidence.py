"""Fit polynomials to ten noisy points, and let the evidence choose the degree.

Run: python -m examples gallery/polynomial_evidence (a few seconds)
"""

import numpy as np

from examples.gallery._shared import BLUE, GRID, ORANGE, draw_sine, new_figure, save, sine
from occamkit.basis import Polynomial
from occamkit.linear import BayesianLinearRegression, LeastSquares

NOISE_STD, DEGREES = 0.25, range(10)


def powers(X: np.ndarray, degree: int) -> np.ndarray:
    return Polynomial(max(DEGREES), include_bias=True).fit_transform(X)[:, : degree + 1]


def main(picture_path: str = "polynomial_evidence.png") -> None:
    rng = np.random.default_rng(2)
    X = np.linspace(0, 1, 10)[:, None]
    y, y_new = rng.normal(sine(X), NOISE_STD), rng.normal(sine(GRID), NOISE_STD)
    fits = [LeastSquares(fit_intercept=False).fit(powers(X, d), y) for d in DEGREES]
    bayes = BayesianLinearRegression(
        weight_precision=0.005, noise_precision=NOISE_STD**-2, fit_intercept=False
    )
    evidence = [bayes.fit(powers(X, d), y).log_evidence_ for d in DEGREES]
    best = np.argmax(evidence)
    print(f"Degree with the highest evidence: {best}")

    figure = new_figure(5.8)
    top, bottom = figure.subfigures(2, height_ratios=(1, 1.1))
    panels = top.subplots(1, 4, sharey=True)
    for axes, degree in zip(panels, (0, 1, 3, 9), strict=True):
        draw_sine(axes)
        axes.plot(GRID, fits[degree].predict(powers(GRID, degree)), color=BLUE, label="fit")
        axes.plot(X, y, "o", color="black", markersize=4, label="data")
        axes.set_title(f"Degree {degree}")
    panels[0].set_ylabel("y")
    panels[0].legend(frameon=False, fontsize=9, loc="lower left")

    errors, scores = bottom.subplots(1, 2, subplot_kw={"xticks": DEGREES, "xlabel": "degree"})
    for inputs, targets, style, colour, name in (
        (X, y, "o-", BLUE, "the ten points"),
        (GRID, y_new, "s-", ORANGE, "new points"),
    ):
        misses = [fit.predict(powers(inputs, d)) - targets for d, fit in enumerate(fits)]
        errors.plot(np.sqrt(np.mean(np.square(misses), axis=1)), style, color=colour, label=name)
    errors.set(title="Error of least squares", ylabel="root mean squared error")
    errors.legend(frameon=False)
    scores.plot(evidence, "o-", color=BLUE)
    scores.plot(best, evidence[best], "o", markersize=13, fillstyle="none", color=ORANGE)
    scores.set(title="Evidence, from the ten points alone", ylabel="log evidence", ymargin=0.1)
    save(figure, picture_path)
