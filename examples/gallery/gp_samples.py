"""Draw functions from Gaussian process priors, and from the posteriors after six points.

Run: python -m examples gallery/gp_samples (a few seconds)
"""

import numpy as np

from examples.gallery._shared import BLUE, GRID, ORANGE, new_figure, save, sine
from occamkit.distributions import MultivariateNormal
from occamkit.gp import GPRegressor
from occamkit.kernels import RBF, Exponential, Periodic

KERNELS = {
    "RBF, length scale 0.25": RBF(0.25),
    "RBF, length scale 0.06": RBF(0.06),
    "Exponential": Exponential(0.5),
    "Periodic, period 0.7": Periodic(period=0.7),
}
NOISE_STD = 0.1


def main(picture_path: str = "gp_samples.png") -> None:
    X = np.array([[0.04], [0.15], [0.3], [0.38], [0.5], [0.66]])
    y = np.random.default_rng(0).normal(sine(X), NOISE_STD)
    figure = new_figure(5)
    panels = figure.subplots(2, 4, sharex=True, sharey=True)
    for (top, bottom), (name, kernel) in zip(panels.T, KERNELS.items(), strict=True):
        prior = MultivariateNormal(np.zeros(len(GRID)), kernel(GRID, GRID))
        gp = GPRegressor(kernel, noise_variance=NOISE_STD**2, normalize=False, optimize=False)
        gp.fit(X, y)
        print(f"{name}, log evidence: {gp.log_evidence_:.2f}")
        for axes, belief, functions in (
            (top, prior.marginals(), prior.sample(3, random_state=1)),
            (bottom, gp.predict_latent(GRID), gp.sample(GRID, 3, random_state=1)),
        ):
            band = axes.fill_between(GRID[:, 0], *belief.interval(0.95), color="#dde8f1")
            draws = axes.plot(GRID, functions.T, color=BLUE, linewidth=0.9)
            (mean,) = axes.plot(GRID, belief.mean(), "--", color=ORANGE)
        (dots,) = bottom.plot(X, y, "o", color="black", markersize=4)
        top.set_title(name)
        bottom.set(xlabel="x", xticks=[0, 0.5, 1], ylim=(-3.4, 3.4), yticks=[-2, 0, 2])
    panels[0, 0].set_ylabel("f(x) under the prior")
    panels[1, 0].set_ylabel("f(x) under the posterior")
    key = {"three draws": draws[0], "mean": mean, "95% interval": band, "data": dots}
    figure.legend(key.values(), key, loc="outside lower center", ncols=4, frameon=False)
    save(figure, picture_path)
