"""From Moments to the Gaussian posterior of a linear regression, in the user's units."""

import warnings
from dataclasses import dataclass

import numpy as np

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import DataWarning, NumericalError
from occamkit.inference import Moments
from occamkit.inference.linear_evidence import Spectrum, maximize_evidence
from occamkit.linear._scaling import input_scale, reciprocal

_BLOCK_DOUBLES = 2**18


@dataclass(frozen=True, eq=False)
class RegressionPosterior:
    """The posterior of f(x) = level + (x - center) coef, in which level and coef are independent.

    The covariance of coef * input_scale has the variances (r,) along the orthonormal directions
    (d, r), and `prior_variance` across them. A column of scale 0 is left out.
    """

    center: Array
    level: float
    level_variance: float
    coef: Array
    input_scale: Array
    directions: Array
    variances: Array
    prior_variance: float

    @property
    def _is_wide(self) -> bool:
        return len(self.variances) < len(self.coef)

    def _blocks(self, X: Array) -> list[Array]:
        size = 1 + _BLOCK_DOUBLES // X.shape[1]
        return [X[start : start + size] for start in range(0, len(X), size)]

    def mean(self, X: Array) -> Array:
        """Return the mean (n,) of f at the rows of X."""
        parts = [matmul(block - self.center, self.coef) for block in self._blocks(X)]
        return self.level + np.concatenate(parts)

    def variance(self, X: Array) -> Array:
        """Return the variance (n,) of f at the rows of X."""
        parts = []
        for block in self._blocks(X):
            scaled = (block - self.center) * reciprocal(self.input_scale)
            along = matmul(scaled, self.directions)
            variance = matmul(along**2, self.variances)
            if self._is_wide:
                across = scaled - matmul(along, self.directions.T)
                variance += self.prior_variance * np.einsum("ij,ij->i", across, across)
            parts.append(variance)
        return self.level_variance + np.concatenate(parts)

    def coef_covariance(self) -> Array:
        """Return the covariance (d, d) of coef."""
        d = len(self.coef)
        check_memory(3 * d * d, f"The covariance of {d:,} weights", "Use sample_posterior.")
        root = self.directions * np.sqrt(self.variances)
        covariance = root @ root.T
        if self._is_wide:
            covariance += self.prior_variance * (np.eye(d) - self.directions @ self.directions.T)
        unscale = reciprocal(self.input_scale)
        return covariance * np.outer(unscale, unscale)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return joint draws of coef (size, d) and of the intercept f(0) (size,)."""
        white = rng.standard_normal((size, len(self.coef)))
        along = white @ self.directions
        scaled = (along * np.sqrt(self.variances)) @ self.directions.T
        if self._is_wide:
            scaled += np.sqrt(self.prior_variance) * (white - along @ self.directions.T)
        coef = self.coef + scaled * reciprocal(self.input_scale)
        level = rng.normal(self.level, np.sqrt(self.level_variance), size)
        return coef, level - coef @ self.center


@dataclass(frozen=True)
class RegressionFit:
    """A posterior, with the precisions behind it and their evidence."""

    posterior: RegressionPosterior
    weight_precision: float
    noise_precision: float
    effective_parameters: float
    log_evidence: float
    n_iter: int


def fit_regression(
    moments: Moments,
    *,
    weight_precision: float | None,
    noise_precision: float | None,
    fit_intercept: bool,
    normalize: bool,
    max_iter: int,
    tol: float,
) -> RegressionFit:
    """Return the posterior for one output, with each precision that is None set by the evidence."""
    if not fit_intercept:
        moments = moments.about_origin()
    spread = moments.spread()
    root = np.where(spread > 0, moments.root, 0.0)
    scale = input_scale(spread[:-1], normalize and weight_precision is None)
    level = float(moments.mean[-1])
    unit = float(spread[-1]) or (noise_precision**-0.5 if noise_precision else abs(level) or 1.0)
    if not 1e-120 < unit < 1e120:
        raise NumericalError(
            f"The target's size, {unit:.3g}, has no precision in double arithmetic. Rescale y."
        )

    # Integrating out the level uses up one observation.
    n_observations = moments.weight - fit_intercept
    if noise_precision is None and n_observations < 1e-6:
        warnings.warn(
            f"The rows have a total weight of {moments.weight:.3g}, too little to estimate the "
            "noise, so it is set to the target's size. A sample weight counts as that many rows. "
            "Add rows, scale the weights up, or give noise_precision.",
            DataWarning,
            stacklevel=4,
        )
        noise_precision = unit**-2
    spectrum = Spectrum.from_root(root[:, :-1] * reciprocal(scale), root[:, -1], n_observations)
    alpha, beta, n_iter = maximize_evidence(
        spectrum,
        weight_precision,
        noise_precision,
        noise_floor=float(4 * np.finfo(float).eps * max(unit, abs(level))) ** 2,
        max_iter=max_iter,
        tol=tol,
    )

    log_evidence = spectrum.log_evidence(alpha, beta)
    if fit_intercept:
        # The level's flat prior has the height 1 / (sqrt(2 pi) unit), so that the evidence is a
        # density of all the targets and changes with their units as any other model's does.
        log_evidence -= 0.5 * np.log(2 * np.pi * moments.weight) + np.log(unit)
    posterior = RegressionPosterior(
        center=moments.mean[:-1].copy(),
        level=level,
        level_variance=fit_intercept / (beta * moments.weight),
        coef=spectrum.weights(alpha / beta) * reciprocal(scale),
        input_scale=scale,
        directions=spectrum.directions,
        variances=1 / (alpha + beta * spectrum.singular_values**2),
        prior_variance=1 / alpha,
    )
    effective_parameters = spectrum.effective_parameters(alpha / beta)
    return RegressionFit(posterior, alpha, beta, effective_parameters, float(log_evidence), n_iter)
