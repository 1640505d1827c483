"""Two small networks on generated data: a curve whose noise varies, and two spirals.

Run: python examples/mlp.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from occamkit import metrics
from occamkit.mlp import MLPClassifier, MLPRegressor

# Ample for one or two inputs, and quicker than the defaults.
OPTIONS = {"hidden_layer_sizes": (48, 48), "max_steps": 3000, "shrinkage": 0.25, "random_state": 0}


def curve(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    x = rng.uniform(0, 10, n)
    return x[:, None], np.sin(x) + (0.05 + 0.005 * x**2) * rng.normal(size=n)


def spirals(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    arm, radius = rng.integers(2, size=n), np.sqrt(rng.uniform(size=n))
    points = radius * np.exp(1j * np.pi * (2.5 * radius + arm))
    return np.column_stack([points.real, points.imag]) + rng.normal(0, 0.07, (n, 2)), arm


def show_curve(axes: Axes, rng: np.random.Generator) -> None:
    (X, y), (X_new, y_new) = curve(1500, rng), curve(2000, rng)
    model = MLPRegressor(noise="varying", **OPTIONS).fit(X, y)
    coverage = metrics.coverage(model.predict_dist(X_new), y_new)
    print(f"Share of new points inside the 95% interval: {coverage:.3f}")
    grid = np.linspace(-1, 11, 300)
    dist = model.predict_dist(grid[:, None])
    axes.fill_between(grid, *dist.interval(0.95), alpha=0.25, label="95% interval")
    axes.scatter(X[:, 0], y, s=3, color="0.4")
    axes.plot(grid, dist.mean(), label="mean")
    axes.set(title="Noise that grows with x", xlabel="x", ylabel="y")
    axes.legend(loc="upper left")


def show_spirals(axes: Axes, rng: np.random.Generator) -> None:
    X, arm = spirals(1500, rng)
    model = MLPClassifier(**OPTIONS).fit(X, arm)
    print(f"Accuracy on new points of the spirals: {model.score(*spirals(2000, rng)):.3f}")
    grid = np.stack(np.meshgrid(*[np.linspace(-1.4, 1.4, 150)] * 2), axis=-1)
    probs = model.predict_proba(grid.reshape(-1, 2))[:, 1].reshape(150, 150)
    shades = axes.contourf(*grid.transpose(2, 0, 1), probs, np.linspace(0, 1, 11), cmap="coolwarm")
    axes.scatter(*X.T, s=4, color=np.where(arm, "darkred", "navy"))
    axes.set(title="Two spirals", aspect="equal")
    axes.figure.colorbar(shades, ax=axes, label="probability of red")


def main(picture_path: str = "mlp.png") -> None:
    rng = np.random.default_rng(0)
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    show_curve(left, rng)
    show_spirals(right, rng)
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
