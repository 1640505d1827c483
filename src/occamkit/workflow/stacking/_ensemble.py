"""Fitted candidates, corrected and weighted on held-out rows, as one predictive distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._types import Array
from occamkit.distributions import Categorical, Mixture, Predictive
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.targets._calibrator import AnyLink, Link, distribution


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
        """Return each row's probabilities (n, classes), or else (n, 3): its mean, its standard
        deviation, and that of its mean over the guesses at its unknown cells."""
        outputs = self._outputs(design)
        if design.imputation_draws is not None:
            rows, guesses = design.imputation_draws
            each = self._outputs(guesses).reshape(len(rows), -1, outputs.shape[1])
            outputs[rows] = each.mean(axis=1)
            if not self.n_classes:
                outputs[rows, 1] = np.sqrt(np.mean(each[..., 1] ** 2, axis=1))
                outputs[rows, 2] = each[..., 0].std(axis=1)
        return outputs

    def leave_one_out(self) -> Array:
        """Return an exact GP's `outputs` for each training row, from all the others."""
        if not hasattr(self.model, "leave_one_out"):  # Its targets were all the same.
            return np.tile([self.model.mean, self.model.std, 0.0], (self.n_rows, 1))
        others, posterior = self.model.leave_one_out(), self.model.posterior_
        self.release()
        # A new row has the usual noise, whatever this one was given.
        latent = others.variance() - posterior.noise_variance * posterior.noise_factors
        stds = np.sqrt(np.maximum(latent, 0) + posterior.noise_variance)
        return np.column_stack([others.mean(), stds, 0 * stds])

    def release(self) -> None:
        """Free what the model can rebuild: an exact GP's factor, which is most of its memory."""
        posterior: Any = getattr(getattr(self.model, "model", self.model), "posterior_", None)
        # Not by its class, which a prediction without a GP would then have to import.
        if hasattr(posterior, "release"):
            posterior.release()

    def _outputs(self, design: Design) -> Array:
        dist = self.model.predict_dist(design.view(logs=self.logs))
        if not self.n_classes:
            # No prediction is surer than the rounding of its own digits.
            floor = np.finfo(float).eps * np.abs(dist.mean()) + 1e-150
            return np.column_stack([dist.mean(), np.maximum(dist.std(), floor), 0 * floor])
        # A class that these training rows lacked counts as half a row.
        probs = np.full((len(design), self.n_classes), 0.5 / self.n_rows)
        probs[:, dist.classes.astype(int)] = np.maximum(dist.probs, 1e-15)
        return probs / probs.sum(axis=1, keepdims=True)


def mix(
    outputs: Sequence[Array], design: Design, links: Sequence[AnyLink], weights: Array
) -> Predictive:
    """Return the weighted mixture of the members' predictions."""
    used = np.flatnonzero(weights).tolist()
    parts = [distribution(outputs[i], design, links[i]) for i in used]
    if tables := [part.probs for part in parts if isinstance(part, Categorical)]:
        return Categorical(np.tensordot(weights[used], tables, axes=1))
    return parts[0] if len(parts) == 1 else Mixture(parts, weights[used])


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The members that have weight, each with its link."""

    members: tuple[Member, ...]
    links: tuple[AnyLink, ...]
    weights: Array

    def with_light_tails(self) -> "Ensemble":
        """Return the blend as a judge of rows. Tails that were fitted to slips would hide them."""
        links = (link.with_light_tails() if isinstance(link, Link) else link for link in self.links)
        return Ensemble(self.members, tuple(links), self.weights)

    def predict_dist(self, design: Design) -> Predictive:
        outputs = [member.outputs(design) for member in self.members]
        return mix(outputs, design, self.links, self.weights)
