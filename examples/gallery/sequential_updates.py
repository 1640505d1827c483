"""Learn a straight line one point at a time: each posterior is the next prior.

Run: python -m examples gallery/sequential_updates (a few seconds)
"""

import numpy as np

from examples.gallery._shared import BLUE, new_figure, save
from occamkit.distributions import MultivariateNormal, Normal

TRUTH, NOISE_STD, PRIOR_VARIANCE = np.array([-0.3, 0.5]), 0.2, 0.5
SHOWN = {0: "No data", 1: "1 point", 2: "2 points", 20: "20 points"}
ROWS = ("Likelihood of\nthe latest point", "Prior, then\nposterior", "Six lines drawn\nfrom it")


def main(picture_path: str = "sequential_updates.png") -> None:
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(20), rng.uniform(-1, 1, 20)])
    y = rng.normal(design @ TRUTH, NOISE_STD)
    beliefs = [MultivariateNormal([0, 0], PRIOR_VARIANCE * np.eye(2))]
    for row, target in zip(design, y, strict=True):
        beliefs.append(beliefs[-1].linear_posterior([row], NOISE_STD**2, target))
    for name, mean in zip(("intercept", "slope"), beliefs[-1].mean, strict=True):
        print(f"Posterior mean of the {name}: {mean:.3f}")

    plane = np.meshgrid(*[np.linspace(-1, 1, 150)] * 2)
    weights = np.column_stack([side.ravel() for side in plane])
    figure = new_figure(7)
    square = {"xlim": (-1, 1), "ylim": (-1, 1), "xticks": [-1, 0, 1], "yticks": [-1, 0, 1]}
    panels = figure.subplots(3, 4, subplot_kw=square | {"box_aspect": 1})
    for (top, middle, bottom), (n, title) in zip(panels.T, SHOWN.items(), strict=True):
        log_densities = {middle: beliefs[n].logpdf(weights)}
        if n:
            log_densities[top] = Normal(weights @ design[n - 1], NOISE_STD).logpdf(y[n - 1])
        for axes, log_density in log_densities.items():
            heights = np.exp(log_density - log_density.max()).reshape(plane[0].shape)
            axes.contourf(*plane, heights, np.linspace(0, 1, 11), cmap="Blues")
            (cross,) = axes.plot(*TRUTH, "+", color="#f08a24", markersize=9, markeredgewidth=1.6)
            axes.set(xlabel="intercept", ylabel="slope")
        ends = beliefs[n].sample(6, random_state=n) @ [[1, 1], [-1, 1]]
        bottom.plot([-1, 1], ends.T, color=BLUE, linewidth=1, alpha=0.8)
        (dots,) = bottom.plot(design[:n, 1], y[:n], "o", color="black", markersize=4)
        bottom.set(xlabel="x", ylabel="y")
        top.set_title(title)
    for axes, name in zip(panels[:, 0], ROWS, strict=True):
        axes.text(-0.42, 0.5, name, transform=axes.transAxes, rotation=90, ha="center", va="center")
    panels[0, 0].set_axis_off()
    panels[0, 0].legend([cross, dots], ["true weights", "data"], frameon=False, loc="center")
    save(figure, picture_path)
