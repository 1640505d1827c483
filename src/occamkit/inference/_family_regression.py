"""The Laplace posterior of a `Family` whose latent values are linear in the inputs."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from occamkit._linalg import jittered_cholesky, matmul, mirrored
from occamkit._types import Array
from occamkit.distributions import Normal
from occamkit.inference._laplace import find_mode
from occamkit.inference._tuning_uncertainty import TuningUncertainty
from occamkit.inference.families import Family
from occamkit.inference.families._family import SHAPE_PRECISION

# The intercept's prior standard deviation, in spreads of the latent values.
_INTERCEPT_SD = 10.0
# What is left of a flat prior's precision, so that a weight without a maximum stays finite.
_FLAT = 1e-12
_LONGEST_SHAPE_STEP, _FARTHEST_SHAPE, _STIFFNESS = 1.5, 13.0, 3.0
# In posterior standard deviations: of the modes on the way, and of the last change of theta.
_ROUGH, _SETTLED = 0.3, 0.02
_MOST_ROUNDS = 50


@dataclass(frozen=True, eq=False)
class LinearLatent:
    """f = w_0 + (x - center) basis w, where (w_0, w, theta) is normal.

    basis : (d, r), orthonormal directions in which the training rows differ.
    mean, covariance : of (w_0, w), then of the family's theta.
    prior_variance : of a coefficient, which is all that is known outside the basis. 0 if flat.
    """

    family: Family
    center: Array
    basis: Array
    mean: Array
    covariance: Array
    prior_variance: float
    log_likelihood: float
    log_evidence: float
    n_iter: int
    converged: bool

    def predict(self, X: Array) -> Array:
        """Return the means of f."""
        coef = np.einsum("dr,r->d", self.basis, self.mean[1 : self._size])
        return self.mean[0] + np.einsum("nd,d->n", X - self.center, coef)

    def predict_dist(self, X: Array) -> Normal:
        """Return the distribution of f."""
        X, size = X - self.center, self._size
        design = _with_ones(X, self.basis)
        variance = np.einsum("nr,nr->n", matmul(design, self.covariance[:size, :size]), design)
        if size <= len(self.basis):
            outside = np.einsum("nd,nd->n", X, X) + 1 - np.einsum("nr,nr->n", design, design)
            variance += self.prior_variance * outside.clip(0)
        return Normal(np.einsum("nr,r->n", design, self.mean[:size]), np.sqrt(variance.clip(0)))

    def coefficients(self) -> tuple[Array, Array]:
        """Return the mean and covariance of the intercept, then the coefficients of x."""
        size, d = self._size, len(self.basis)
        to_inputs = linalg.block_diag(1.0, self.basis)
        to_inputs[0, 1:] = -self.center @ self.basis
        outside = np.vstack([-self.center, np.eye(d)]) @ (np.eye(d) - self.basis @ self.basis.T)
        covariance = to_inputs @ self.covariance[:size, :size] @ to_inputs.T
        return to_inputs @ self.mean[:size], covariance + self.prior_variance * outside @ outside.T

    def inflation(self, n_rows: float) -> float:
        """Return the factor on predictive variances that allows for an estimated shape."""
        if len(self.mean) == self._size:
            return 1.0
        variances = self.covariance.diagonal()[1 : self._size]
        df = n_rows - 1 - np.sum(1 - variances / self.prior_variance)
        return TuningUncertainty(df, 0.0).variance_factor

    @property
    def _size(self) -> int:
        return self.basis.shape[1] + 1


class _Joint:
    """The `NewtonProblem` of the weights and theta, or with `holds_shape` of the weights alone."""

    def __init__(self, family: Family, design: Array, outcomes: Array, weights: Array) -> None:
        self.family, self.design, self.outcomes, self.weights = family, design, outcomes, weights
        self.size = design.shape[1]
        self.center = np.append(np.zeros(self.size), family.theta)
        self.precision = np.zeros(len(self.center))
        self.holds_shape = False

    def unpack(self, point: Array) -> tuple[Family, Array]:
        return self.family.with_theta(point[self.size :]), matmul(self.design, point[: self.size])

    def log_likelihood(self, point: Array) -> float:
        family, latent = self.unpack(point)
        return float(np.sum(self.weights * family.log_density(latent, self.outcomes)))

    @np.errstate(all="ignore")
    def evaluate(self, point: Array) -> tuple[float, Array]:
        log_prior = -float(np.sum(self.precision * (point - self.center) ** 2)) / 2
        return self.log_likelihood(point) + log_prior, point

    def newton_step(self, state: Array) -> tuple[Array, float]:
        return self.step(*self.expand(state, with_shape=not self.holds_shape))

    def step(self, gradient: Array, factor: Array) -> tuple[Array, float]:
        step = np.zeros(len(self.center))
        step[: len(gradient)] = lapack.dpotrs(factor, gradient, lower=True)[0]
        step /= max(np.abs(step[self.size :]).max(initial=0) / _LONGEST_SHAPE_STEP, 1)
        return step, float(np.sum(step[: len(gradient)] * gradient))

    def expand(
        self,
        point: Array,
        *,
        with_shape: bool = True,
        stiffness: float = 0.0,
        own: Array | None = None,
    ) -> tuple[Array, Array]:
        """Return the gradient, and the Cholesky factor of minus the Hessian.

        stiffness : from 0, where theta's curvature lets the weights follow it, to 1.
        own : the `weights_factor` at this point, if it is known.
        """
        (family, latent), outcomes, size = self.unpack(point), self.outcomes, self.size

        def gradient_of(one: Family) -> Array:
            by_weights = matmul(self.design.T, self.weights * one.slopes(latent, outcomes)[0])
            if not with_shape:
                return by_weights
            by_shape = np.einsum("n,np->p", self.weights, one.shape_slopes(latent, outcomes))
            return np.append(by_weights, by_shape)

        gradient = gradient_of(family)
        gradient -= (self.precision * (point - self.center))[: len(gradient)]
        own = self.weights_factor(family, latent) if own is None else own
        if len(gradient) == size:
            return gradient, own
        rest, prior = -family.by_shape(gradient_of, point.shape), np.diag(self.precision[size:])
        coupling = lapack.dtrtrs(own, rest[:size], lower=True)[0].T
        left = rest[size:] + prior - (1 - stiffness) * coupling @ coupling.T
        corner, failed = lapack.dpotrf(left, lower=True)
        if failed:
            scores = family.shape_slopes(latent, outcomes)
            left = np.einsum("n,np,nq->pq", self.weights, scores, scores) + prior
            coupling, corner = 0 * coupling, jittered_cholesky(left.copy, clean=True)[0]
        return gradient, np.block([[own, 0 * coupling.T], [coupling, corner]])

    def weights_factor(self, family: Family, latent: Array) -> Array:
        """Return the Cholesky factor of minus the Hessian in the weights alone."""
        # Far from the mode the log joint need not be concave. Each fallback still leads uphill.
        exact = self._bend(family.exact_curvature(latent, self.outcomes))
        factor, failed = lapack.dpotrf(exact, lower=True)
        if failed:
            bends = family.slopes(latent, self.outcomes)[1]
            return jittered_cholesky(lambda: self._bend(bends), clean=True)[0]
        return factor

    def raise_evidence(self, point: Array, usual: float | None) -> tuple[Array, Array, float]:
        """From the weights' mode, improve theta, and the weights' precision if `usual` is given.

        Return the new point, the Hessian's factor, and how much has changed.
        """
        (family, latent), size = self.unpack(point), self.size
        own = self.weights_factor(family, latent)
        root = lapack.dtrtri(own, lower=True)[0]
        whitened = matmul(self.design, root.T)
        variances = self.weights * np.einsum("nr,nr->n", whitened, whitened)
        determined = 1 - self.precision[:size] * np.einsum("ij,ij->j", root, root)
        # Weights that can fit every row would follow a scale all the way down to 0.
        stiffness = min(_STIFFNESS * determined.sum() / self.weights.sum(), 1)
        gradient, factor = self.expand(point, stiffness=stiffness, own=own)
        # The slope of -log |H| / 2: it charges theta for the rows that the weights have fitted.
        gradient[size:] -= family.by_shape(
            lambda one: np.sum(variances * one.slopes(latent, self.outcomes)[1]) / 2, ()
        )
        # Rows without noise would take a scale down to where rounding rules.
        strayed = (point - self.center)[size:]
        gradient[size:] *= (np.abs(strayed) < _FARTHEST_SHAPE) | (strayed * gradient[size:] < 0)
        step, decrement = self.step(gradient, factor)
        change = np.sqrt(abs(decrement))
        if usual is not None and size > 1:
            # MacKay's update, with a hyperprior that is worth one weight of the usual size.
            new = (determined[1:].sum() + 1) / (np.sum(point[1:size] ** 2) + 1 / usual)
            change = max(change, abs(np.log(new / self.precision[1])))
            self.precision[1:size] = new
        return point + step, factor, float(change)

    def _bend(self, curvature: Array) -> Array:
        scatter = matmul(self.design.T, self.design * (self.weights * curvature)[:, None])
        return scatter + np.diag(self.precision[: self.size])


def fit_linear_latent(
    family: Family,
    X: Array,
    outcomes: Array,
    weights: Array | None = None,
    weight_precision: float | None = None,
    *,
    max_iter: int = 100,
    tol: float = 1e-3,
) -> LinearLatent:
    """Return the posterior under coef ~ N(0, I / weight_precision).

    weight_precision : None sets it by the evidence. At 0 every prior is flat, and the mode is the
        maximum of the likelihood.
    tol : in posterior standard deviations.
    """
    weights = np.ones(len(X)) if weights is None else weights
    family = family.for_data(outcomes, weights)
    level, spread = family.location(outcomes, weights)
    center = np.einsum("n,nd->d", weights, X) / weights.sum()
    basis, total_variance = _varying_directions(X - center, weights)
    joint = _Joint(family, _with_ones(X - center, basis), outcomes, weights)
    size, is_flat = joint.size, weight_precision == 0
    # Under this prior the inputs would explain about all that the outcomes vary.
    usual = (total_variance or 1.0) / spread**2
    joint.center[0] = level
    joint.precision[:] = SHAPE_PRECISION
    joint.precision[0], joint.precision[1:size] = (_INTERCEPT_SD * spread) ** -2, usual
    if is_flat:
        joint.precision *= _FLAT
    elif weight_precision is not None:
        joint.precision[1:size] = weight_precision

    point, searches, joint.holds_shape = joint.center.copy(), [], not is_flat
    for _ in range(0 if is_flat else _MOST_ROUNDS):
        mode = find_mode(joint, point, max_iter=max_iter, tol=_ROUGH)
        point, factor, change = joint.raise_evidence(
            mode.point, usual if weight_precision is None else None
        )
        searches.append(mode)
        if change < max(_SETTLED, 10 * tol):
            break
    mode = find_mode(joint, point, max_iter=max_iter, tol=tol)
    point, searches = mode.point, [*searches, mode]
    if is_flat:
        factor = joint.expand(point)[1]

    log_det_ratio = 2 * np.log(factor.diagonal()).sum() - np.log(joint.precision).sum()
    prior_precision = joint.precision[1] if size > 1 else weight_precision or usual
    return LinearLatent(
        joint.unpack(point)[0],
        center,
        basis,
        point,
        mirrored(lapack.dpotri(factor, lower=True)[0]),
        0.0 if is_flat else float(1 / prior_precision),
        joint.log_likelihood(point),
        float(mode.log_evidence(log_det_ratio)),
        sum(one.n_iter for one in searches),
        all(one.converged for one in searches),
    )


def _varying_directions(centred: Array, weights: Array) -> tuple[Array, float]:
    """Return an orthonormal basis of the rows' span, and the sum of the columns' variances."""
    if not centred.size:
        return np.empty((0, 0)), 0.0
    scaled = centred * np.sqrt(weights / weights.sum())[:, None]
    root = linalg.qr(scaled, mode="r", overwrite_a=True)[0][: min(scaled.shape)]
    _, sizes, directions = linalg.svd(root, full_matrices=False)
    return directions[sizes > 1e-10 * sizes[0]].T, float(np.sum(sizes**2))


def _with_ones(centred: Array, basis: Array) -> Array:
    design = np.ones((len(centred), basis.shape[1] + 1), order="F")
    if basis.size:
        design[:, 1:] = matmul(centred, basis)
    return design
