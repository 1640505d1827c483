"""Trade bias against variance: ridge regression on 100 noisy samples of a sine wave.

Run: python -m examples gallery/bias_variance (about 5 seconds)
"""

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from examples.gallery._shared import BLUE, GREY, GRID, ORANGE, draw_sine, new_figure, save, sine
from occamkit.basis import Gaussian
from occamkit.linear import Ridge
from occamkit.selection import bias_variance

QUICK = {"n_sets": 10, "n_penalties": 5}
NOISE_STD = 0.3
X = np.linspace(0, 1, 25)[:, None]
LOG_PENALTIES = {"Flexible": -6, "Balanced": 0, "Rigid": 3}


def ridge(log_penalty: float) -> Pipeline:
    basis = Gaussian(centers=np.linspace(0, 1, 24), width=0.05)
    return make_pipeline(basis, Ridge(np.exp(log_penalty)))


def main(picture_path: str = "bias_variance.png", n_sets: int = 100, n_penalties: int = 19) -> None:
    samples = np.random.default_rng(0).normal(sine(X), NOISE_STD, (n_sets, len(X)))
    figure = new_figure(5.8)
    panels = figure.subplot_mosaic([[*LOG_PENALTIES], ["parts"] * 3])
    for name, log_penalty in LOG_PENALTIES.items():
        # Each data set is one output of a single fit.
        curves, axes = ridge(log_penalty).fit(X, samples.T).predict(GRID), panels[name]
        axes.plot(GRID, curves[:, :12], color=BLUE, alpha=0.3, linewidth=0.7)
        axes.plot(GRID, curves.mean(axis=1), color=ORANGE, linewidth=2, label="mean fit")
        draw_sine(axes)
        axes.set_title(f"{name}: ln λ = {log_penalty}".replace("-", "−"))
    panels["Flexible"].set_ylabel("y")
    panels["Rigid"].legend(frameon=False, fontsize=9)

    grid = np.linspace(-6, 3, n_penalties)
    parts = [
        bias_variance(ridge(g), sine, X, noise_std=NOISE_STD, X_test=GRID, n_repeats=n_sets)
        for g in grid
    ]
    bias, variance = np.transpose([(part.squared_bias, part.variance) for part in parts])
    print(f"ln λ with the least error: {grid[np.argmin(bias + variance)]:.1f}")
    axes = panels["parts"]
    axes.plot(grid, bias, "s-", color=ORANGE, markersize=4, label="bias²")
    axes.plot(grid, variance, "o-", color=BLUE, markersize=4, label="variance")
    axes.plot(grid, bias + variance, color="black", label="bias² + variance")
    axes.plot(grid, [part.error for part in parts], ":", color=GREY, label="with the noise")
    axes.set(xlabel="ln λ, the penalty on the weights", ylabel="squared error", ylim=(-0.01, 0.2))
    axes.legend(frameon=False, loc="upper left", ncols=4)
    save(figure, picture_path)
