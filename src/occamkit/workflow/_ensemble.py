"""Fitted candidates, corrected and weighted on held-out rows, as one predictive distribution."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from occamkit._types import Array
from occamkit.calibration import TemperatureScaling
from occamkit.distributions import Categorical, Mixture, Predictive, StudentT, Transformed, Warp
from occamkit.errors import DataWarning
from occamkit.selection import stacking_weights
from occamkit.workflow._encoder import Design

# A model with less weight than this costs more time than it adds accuracy.
_LEAST_WEIGHT = 0.02
# Degrees of freedom. Fewer would give a warped target a wild standard deviation.
_HEAVIEST_TAIL, _HEAVIEST_WARPED_TAIL, _LIGHTEST_TAIL = 2.5, 4.0, 100.0
_TEMPERATURES = (0.7, 30.0)
_HEADROOM, _MOST_EXTENSIONS = 5, 30
# Fewer held-out rows than this can show that a model is too sure, but not that it is too cautious.
_ROWS_TO_NARROW = 15


@dataclass(frozen=True)
class Link:
    """Turns a regressor's mean and standard deviation into a distribution of the target.

    That is a Student-t with `df` degrees of freedom, `scale` times as wide, for warp(y).
    """

    warp: Warp | None = None
    bounds: tuple[float, float] | None = None
    scale: float = 1.0
    df: float = _LIGHTEST_TAIL

    def __call__(self, outputs: Array) -> Predictive:
        base = StudentT(outputs[:, 0], self.scale * outputs[:, 1], self.df)
        if self.warp is None or self.bounds is None:
            return base
        # A row whose median nears the upper bound gets one that is some powers of ten higher.
        low, high = self.bounds
        limits = high * 10.0 ** np.arange(_MOST_EXTENSIONS + 1)
        steps = np.searchsorted(self.warp.forward(limits[:-1] / _HEADROOM), outputs[:, 0])
        used = np.unique(steps)
        parts = [Transformed(base, self.warp, (low, limits[step])) for step in used]
        return parts[0] if len(parts) == 1 else Mixture(parts, 1.0 * (steps[:, None] == used))

    def calibrated(self, outputs: Array, y: Array) -> "Link":
        """Return the link whose width and tails best fit the errors on these held-out rows."""
        targets = y if self.warp is None else self.warp.forward(y)
        errors = (targets - outputs[:, 0]) / outputs[:, 1]
        heaviest = _HEAVIEST_TAIL if self.warp is None else _HEAVIEST_WARPED_TAIL
        # Few rows leave the width itself uncertain, which is the same as heavy tails.
        lightest = min(max(len(y), heaviest), _LIGHTEST_TAIL)

        def loss(point: Array) -> float:
            log_scale, inverse_df = point
            fit = StudentT(0.0, math.exp(log_scale), 1 / inverse_df).logpdf(errors).sum()
            # A weak prior trusts the model's own width, until the errors say otherwise.
            return -(fit - 0.5 * log_scale**2) / len(y)

        scales = (-4 if len(y) >= _ROWS_TO_NARROW else 0, 60)
        start = np.clip(np.log(np.quantile(np.abs(errors), 0.68) + 1e-3), *scales)
        log_scale, inverse_df = optimize.minimize(
            loss, [start, 1 / lightest], bounds=[scales, (1 / lightest, 1 / heaviest)]
        ).x
        return Link(self.warp, self.bounds, math.exp(log_scale), 1 / inverse_df)


AnyLink = Link | TemperatureScaling


def fit_temperature(probs: Array, y: Array) -> TemperatureScaling:
    """Return what softens a classifier that was too sure on these held-out rows."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        fitted = TemperatureScaling.from_data(np.log(probs), y.astype(int))
    return TemperatureScaling(float(np.clip(fitted.temperature, *_TEMPERATURES)))


@dataclass(frozen=True, eq=False)
class Member:
    """A fitted candidate. Its `model` has `predict_dist`; `n_classes` is 0 for regression."""

    name: str
    model: Any
    logs: bool
    n_classes: int
    n_rows: int
    keeps_rows: bool

    def outputs(self, design: Design) -> Array:
        """Return each row's mean and standard deviation (n, 2), or probabilities (n, classes)."""
        outputs = self._outputs(design)
        if design.guesses is not None:
            rows, guesses = design.guesses
            each = self._outputs(guesses).reshape(len(rows), -1, outputs.shape[1])
            outputs[rows] = each.mean(axis=1)
            if not self.n_classes:
                means, stds = each[..., 0], each[..., 1]
                outputs[rows, 1] = np.sqrt(means.var(axis=1) + np.mean(stds**2, axis=1))
        return outputs

    def _outputs(self, design: Design) -> Array:
        dist = self.model.predict_dist(design.view(logs=self.logs))
        if not self.n_classes:
            # No prediction is surer than the rounding of its own digits.
            floor = np.finfo(float).eps * np.abs(dist.mean()) + 1e-150
            return np.column_stack([dist.mean(), np.maximum(dist.std(), floor)])
        # A class that these training rows lacked counts as half a row.
        probs = np.full((len(design), self.n_classes), 0.5 / self.n_rows)
        probs[:, dist.classes.astype(int)] = np.maximum(dist.probs, 1e-15)
        return probs / probs.sum(axis=1, keepdims=True)


def distribution(outputs: Array, link: AnyLink) -> Predictive:
    """Return one member's prediction; a classifier's is of class indices."""
    if isinstance(link, Link):
        return link(outputs)
    return Categorical(link.probabilities(np.log(outputs)))


def mix(outputs: Sequence[Array], links: Sequence[AnyLink], weights: Array) -> Predictive:
    """Return the weighted mixture of the members' predictions."""
    used = np.flatnonzero(weights).tolist()
    parts = [distribution(outputs[i], links[i]) for i in used]
    if tables := [part.probs for part in parts if isinstance(part, Categorical)]:
        return Categorical(np.tensordot(weights[used], tables, axes=1))
    return parts[0] if len(parts) == 1 else Mixture(parts, weights[used])


def choose_weights(log_densities: Array, safety_nets: Sequence[int]) -> Array:
    """Stack the models (columns), and drop those that hardly count.

    The best of the `safety_nets`, models to which nothing is impossible, keeps some weight.
    """
    weights = stacking_weights(log_densities)
    weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
    if len(safety_nets) and not weights[safety_nets].any():
        best = safety_nets[int(log_densities[:, safety_nets].sum(axis=0).argmax())]
        weights[best] = 1 / (len(log_densities) + 1)
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The members that have weight, each with its link."""

    members: tuple[Member, ...]
    links: tuple[AnyLink, ...]
    weights: Array

    def predict_dist(self, design: Design) -> Predictive:
        return mix([member.outputs(design) for member in self.members], self.links, self.weights)
