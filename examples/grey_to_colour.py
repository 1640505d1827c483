"""Infer the colours of a grey picture by Bayes' rule, and see what the grey leaves unknown.

Run: python examples/grey_to_colour.py [picture.png] (a few seconds)

A pixel's grey is y = (r + g + b) / 3 + noise. That is one equation for three unknowns, so the
prior supplies the rest. Here it is a mixture of Gaussians over the colours of a few pixels. Each
component has a linear-Gaussian posterior, weighted by how well the component predicts the grey.

The photograph is by danielbuechele (https://www.flickr.com/photos/danielbuechele/), under
CC BY 2.0, and is recoloured here. It ships with scikit-learn as china.jpg.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn.datasets import load_sample_image

from occamkit.distributions import MultivariateNormal
from occamkit.latent import KMeans

# Channels run from 0 to 255.
TO_GREY = np.full((1, 3), 1 / 3)
NOISE_VARIANCE = 2.0**2
N_KNOWN_PIXELS, N_COMPONENTS = 2000, 8

Prior = list[tuple[float, MultivariateNormal]]


def observe(colours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the noisy grey level of each colour (..., 3), as an integer."""
    grey = rng.normal(colours @ TO_GREY[0], np.sqrt(NOISE_VARIANCE))
    return np.clip(grey.round(), 0, 255).astype(int)


def colour_prior(colours: np.ndarray, rng: np.random.Generator) -> Prior:
    """Return the weight and the Gaussian of each cluster of colours (n, 3)."""
    labels = KMeans(N_COMPONENTS, random_state=rng).fit_predict(colours)
    clusters = [colours[labels == label] for label in np.unique(labels)]
    return [
        (len(cluster) / len(colours), MultivariateNormal(cluster.mean(axis=0), np.cov(cluster.T)))
        for cluster in clusters
    ]


def posterior(prior: Prior, grey: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the standard deviation of (r, g, b) given one grey level."""
    log_weights = [
        np.log(weight) + part.linear_marginal(TO_GREY, NOISE_VARIANCE).logpdf(grey)
        for weight, part in prior
    ]
    weights = softmax(log_weights)
    parts = [part.linear_posterior(TO_GREY, NOISE_VARIANCE, grey) for _, part in prior]
    mean = weights @ [part.mean for part in parts]
    variance = weights @ [part.cov.diagonal() + (part.mean - mean) ** 2 for part in parts]
    return mean, np.sqrt(variance)


def plot(photo: np.ndarray, grey: np.ndarray, mean: np.ndarray, std: np.ndarray) -> Figure:
    """Draw the photograph, its grey version, the posterior mean and its uncertainty."""
    figure = Figure(figsize=(10, 6.8), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    panels[0].imshow(photo / 255)
    panels[1].imshow(grey, cmap="gray", vmin=0, vmax=255)
    panels[2].imshow(np.clip(mean / 255, 0, 1))
    spread = panels[3].imshow(np.sqrt(np.mean(std**2, axis=-1)), cmap="magma", vmin=0)
    figure.colorbar(spread, ax=panels[3], shrink=0.8, label="levels of 255")
    titles = ("True colours", "Observed grey", "Posterior mean", "Posterior standard deviation")
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title)
        axes.set_axis_off()
    credit = "Photograph: danielbuechele, CC BY 2.0"
    figure.supxlabel(credit, x=0.99, ha="right", size=8, color="0.4")
    return figure


def main(picture_path: str = "grey_to_colour.png") -> None:
    rng = np.random.default_rng(0)
    photo = load_sample_image("china.jpg").astype(float)
    grey = observe(photo, rng)
    known = rng.permutation(grey.size).reshape(grey.shape) < N_KNOWN_PIXELS
    prior = colour_prior(photo[known], rng)
    # Pixels are independent given the prior, so one posterior serves each grey level.
    means, stds = map(np.array, zip(*(posterior(prior, y) for y in range(256)), strict=True))
    mean, std = means[grey], stds[grey]

    errors, grey_errors = (mean - photo)[~known], (grey[..., None] - photo)[~known]
    print(f"RMSE of the grey picture: {np.sqrt(np.mean(grey_errors**2)):.1f}")
    print(f"RMSE of the posterior mean: {np.sqrt(np.mean(errors**2)):.1f}")
    print(f"RMSE that the posterior expects: {np.sqrt(np.mean(std[~known] ** 2)):.1f}")
    plot(photo, grey, mean, std).savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
