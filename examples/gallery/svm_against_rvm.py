"""Fit an SVM and an RVM with one kernel to the same points, and count the points that each keeps.

Run: python -m examples gallery/svm_against_rvm (a few seconds)
"""

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from examples.gallery._shared import BLUE, GRID, ORANGE, draw_sine, new_figure, save, sine
from occamkit.rvm import RVMClassifier, RVMRegressor
from occamkit.svm import SVC, NuSVR

SHADES = ("#c9dcec", "#eef4f8", "#fcf3ec", "#f6d7c0")
CENTRES = np.array([[(-1.2, -0.7), (0.5, -0.5)], [(-0.5, 0.6), (1.3, 0.5)]])


def clusters(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels, cluster = rng.integers(2, size=(2, n))
    return rng.normal(CENTRES[labels, cluster], 0.5), labels


def ring_vectors(axes: Axes, model: BaseEstimator, points: np.ndarray, remark: str = "") -> None:
    """Ring the points that the model keeps, and count them in the title."""
    if isinstance(model, SVC | NuSVR):
        kept, title = model.support_, "SVM: {} support vectors"
    else:
        kept, title = model.relevance_, "RVM: {} relevance vectors"
    axes.plot(*points[kept].T, "ko", fillstyle="none", markersize=9, markeredgewidth=0.8)
    axes.set_title(title.format(len(kept)) + remark)
    print(axes.get_title())


def show_regression(left: Axes, right: Axes, rng: np.random.Generator) -> None:
    X = rng.uniform(size=(50, 1))
    y = rng.normal(sine(X), 0.2)
    svm, rvm = NuSVR(nu=0.4, C=10, gamma=15).fit(X, y), RVMRegressor(gamma=15).fit(X, y)
    for axes, model, band, name in (
        (left, svm, svm.predict(GRID) + np.array([[-1], [1]]) * svm.epsilon_, "ε-tube"),
        (right, rvm, rvm.predict_dist(GRID).interval(0.95), "95% interval"),
    ):
        draw_sine(axes)
        axes.plot(GRID, model.predict(GRID), color=BLUE, label="fit")
        axes.fill_between(GRID[:, 0], *band, color="#dde8f1", label=name)
        axes.plot(X, y, ".", color=ORANGE)
        ring_vectors(axes, model, np.column_stack([X, y]))
        axes.set_ylabel("y")
        axes.legend(frameon=False, fontsize=9)


def show_classes(left: Axes, right: Axes, rng: np.random.Generator) -> None:
    (X, labels), new = clusters(150, rng), clusters(5000, rng)
    svm, rvm = SVC(gamma=0.7).fit(X, labels), RVMClassifier(gamma=0.7).fit(X, labels)
    plane = np.meshgrid(*np.linspace(X.min(axis=0) - 0.2, X.max(axis=0) + 0.2, 100).T)
    points = np.column_stack([side.ravel() for side in plane])
    for axes, model, heights, levels, name in (
        (left, svm, svm.decision_function(points), (-1, 0, 1), "output for ▲"),
        (right, rvm, rvm.predict_proba(points)[:, 1], (0.1, 0.5, 0.9), "probability of ▲"),
    ):
        heights = heights.reshape(plane[0].shape)
        bands = axes.contourf(*plane, heights, levels, colors=SHADES, extend="both")
        axes.figure.colorbar(bands, ax=axes, label=name, extendfrac="auto", extendrect=True)
        axes.contour(*plane, heights, levels[1:2], colors="0.25", linewidths=1.2)
        for label, (marker, colour) in enumerate((("o", BLUE), ("^", ORANGE))):
            axes.plot(*X[labels == label].T, marker, color=colour, markersize=3.5)
        ring_vectors(axes, model, X, f", {model.score(*new):.0%} right")
        axes.set(xlabel="x₁", ylabel="x₂")


def main(picture_path: str = "svm_against_rvm.png") -> None:
    rng = np.random.default_rng(0)
    figure = new_figure(6.8)
    top, bottom = figure.subplots(2, 2, height_ratios=(1, 1.25))
    show_regression(*top, rng)
    show_classes(*bottom, rng)
    save(figure, picture_path)
