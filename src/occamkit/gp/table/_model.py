"""The fitted model: an exact posterior for each box of the inputs' space."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special
from scipy.linalg import lapack

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.distributions import Categorical, Normal, Predictive
from occamkit.gp._posterior import GPPosterior
from occamkit.gp.table._blocks import Box
from occamkit.gp.table._inputs import InputViews


@dataclass(frozen=True, eq=False)
class Block:
    """A box, the posterior that predicts inside it, and the rows that this has seen."""

    box: Box
    posterior: GPPosterior
    rows: Indices


@dataclass(frozen=True, eq=False)
class TableGP:
    """Outputs are center + spread * (f + noise). With `classes`, a class's output above 0 is a
    vote for it; of two classes, only the second has an output.

    noise_slopes : of the log noise variance in `InputViews.noise_features`; None if it is even.
    leverage : the share of a leave-one-out error that the tuning has hidden.
    theta : the hyperparameters, from which a fit to other rows can start.
    """

    views: InputViews
    blocks: tuple[Block, ...]
    center: Array
    spread: float
    noise_slopes: Array | None
    leverage: float
    classes: bool
    log_evidence_: float | None = None
    theta: Array | None = None

    def predict(self, X: Array) -> Array:
        """Return a number's means, which is much less work than `predict_dist`."""
        means = np.empty((len(X), 1))
        for rows, points, posterior in self._shared_out(self.views(X)):
            means[rows] = posterior.mean(points)
        return (self.center + self.spread * means)[:, 0]

    def predict_dist(self, X: Array) -> Predictive:
        X = self.views(X)
        means, variances = np.empty((len(X), len(self.center))), np.empty(len(X))
        for rows, points, posterior in self._shared_out(X):
            means[rows], variances[rows] = posterior.mean_and_variance(points)
        return self._distribution(X, means, variances)

    def latent(self, X: Array, others: Array) -> tuple[Array, Array, Array]:
        """Return f's mean (n,), variance (n,) and covariance with `others` (n, m), for a number."""
        X, others = self.views(X), self.views(others)
        means, variances, covariance = (
            np.empty(len(X)),
            np.empty(len(X)),
            np.zeros((len(X), len(others))),
        )
        for block in self.blocks:
            if len(rows := block.box.rows_of(X)):
                near = block.box.rows_of(others)
                mean, variances[rows], own = block.posterior.moments(X[rows], others[near])
                means[rows], covariance[np.ix_(rows, near)] = mean[:, 0], own
        return (
            self.center + self.spread * means,
            self.spread**2 * variances,
            self.spread**2 * covariance,
        )

    def leave_out(self, X: Array, units: Indices) -> tuple[Predictive, Predictive]:
        """Predict each training row X from the rows of the other units.

        The first prediction allows for the tuning, by moving away from the row's own target. The
        second does not, and so says nothing of that target.

        With P = C^-1 and a = P y, the errors of a unit u are (P_uu)^-1 a_u.
        """
        X = self.views(X)
        means, variances = np.empty((len(X), len(self.center))), np.empty(len(X))
        hidden = np.zeros_like(means)
        for block in self.blocks:
            posterior, home = block.posterior, block.box.rows_of(X)
            root = np.tril(lapack.dtrtri(posterior.cholesky, lower=True)[0])
            total = 1 / np.einsum("ij,ij->j", root, root)
            errors, own = posterior.dual * total[:, None], units[block.rows]
            for unit in np.flatnonzero(np.bincount(own) > 1):
                members = np.flatnonzero(own == unit)
                covariance = np.linalg.inv(root[:, members].T @ root[:, members])
                errors[members] = covariance @ posterior.dual[members]
                total[members] = covariance.diagonal()
            if len(unseen := np.setdiff1d(home, block.rows)):
                means[unseen], variances[unseen] = posterior.mean_and_variance(X[unseen])
            inside = np.isin(block.rows, home)
            latent = total - posterior.noise_variance * posterior.noise_factors
            means[block.rows[inside]] = (posterior.y - errors)[inside]
            hidden[block.rows[inside]] = self.leverage * errors[inside]
            variances[block.rows[inside]] = latent[inside].clip(0)
        return self._distribution(X, means - hidden, variances), self._distribution(
            X, means, variances
        )

    def without(self, rows: Indices) -> Self:
        """Return the model with the same hyperparameters, but blind to these training rows."""
        blocks = []
        for block in self.blocks:
            old, hidden = block.posterior, np.isin(block.rows, rows)
            dual = old.dual
            if hidden.any():
                # a - P_u (P_uu)^-1 a_u is 0 in the hidden rows, and the dual of the others.
                P = lapack.dpotrs(old.cholesky, np.eye(len(hidden))[:, hidden], lower=True)[0]
                dual = dual - matmul(P, lapack.dgesv(P[hidden], dual[hidden])[2])
            parts = {"X": old.X, "y": old.y, "dual": dual, "noise_factors": old.noise_factors}
            kept: dict[str, Any] = {name: np.asarray(own)[~hidden] for name, own in parts.items()}
            blocks.append(Block(block.box, replace(old, **kept), block.rows[~hidden]))
        return replace(self, blocks=tuple(blocks))

    def _shared_out(self, X: Array) -> Iterator[tuple[Indices, Array, GPPosterior]]:
        for block in self.blocks:
            if len(rows := block.box.rows_of(X)):
                yield rows, X[rows], block.posterior

    def _distribution(self, X: Array, means: Array, variances: Array) -> Predictive:
        noise = np.full(len(X), self.blocks[0].posterior.noise_variance)
        if self.noise_slopes is not None:
            noise *= np.exp(np.einsum("ij,j->i", self.views.noise_features(X), self.noise_slopes))
        means, stds = self.center + self.spread * means, self.spread * np.sqrt(variances + noise)
        if not self.classes:
            return Normal(means[:, 0], stds)
        z = means / stds[:, None]
        votes = special.log_ndtr(np.hstack([-z, z]) if z.shape[1] == 1 else z)
        return Categorical(special.softmax(votes, axis=1))
