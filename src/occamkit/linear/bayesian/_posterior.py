"""From Moments to the Gaussian posterior of a linear regression, in the user's units."""

from dataclasses import dataclass

import numpy as np

from occamkit._linalg import reciprocal
from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.inference import Moments
from occamkit.inference._linear_evidence import Spectrum, graded_svd, maximize_evidence
from occamkit.inference._regression_posterior import RegressionPosterior
from occamkit.inference._tuning_uncertainty import TuningUncertainty, average_over_precisions
from occamkit.linear._light_weights import warn_light_weights
from occamkit.linear._scaling import input_scale
from occamkit.linear.regression._summary import centred_problem


@dataclass(frozen=True)
class RegressionFit:
    """A posterior, with the precisions behind it and their evidence."""

    posterior: RegressionPosterior
    weight_precision: float
    noise_precision: float
    effective_parameters: float
    log_evidence: float
    n_iter: int
    uncertainty: TuningUncertainty | None


def target_unit(moments: Moments, noise_precision: float | None) -> float:
    """Return the spread of y, or for a constant y the best stand-in."""
    fallback = noise_precision**-0.5 if noise_precision else abs(float(moments.mean[-1])) or 1.0
    unit = float(moments.spread()[-1]) or fallback
    if not 1e-120 < unit < 1e120:
        raise NumericalError(
            f"y is of size {unit:.3g}, whose square is beyond double precision. Rescale y."
        )
    return unit


def noise_floor(moments: Moments, noise_precision: float | None) -> float:
    """Return the variance of rounding in y."""
    size = max(target_unit(moments, noise_precision), abs(float(moments.mean[-1])))
    return float(4 * np.finfo(float).eps * size) ** 2


def usable_noise_precision(
    weight: float, n_observations: float, noise_precision: float | None, unit: float
) -> float | None:
    """Return `noise_precision`, or a stand-in when there are no rows to estimate it from."""
    if noise_precision is not None or n_observations >= 1e-6:
        return noise_precision
    problem = "too little to estimate the noise, so the noise is taken to be as large as y"
    warn_light_weights(weight, problem, argument="noise_precision")
    return unit**-2


def fit_regressions(
    moments: Moments,
    *,
    weight_precision: float | None,
    noise_precision: float | None,
    fit_intercept: bool,
    normalize: bool,
    max_iter: int,
    tol: float,
    plug_in: bool,
) -> list[RegressionFit]:
    """Return each output's posterior, with each precision that is None set by its evidence.

    The outputs share one decomposition of the inputs.
    """
    moments, d = centred_problem(moments, fit_intercept), moments.n_features
    scale = input_scale(moments.spread()[:d], normalize and weight_precision is None)
    svd = graded_svd(moments.root[:, :d] * reciprocal(scale))
    settings, fits = (weight_precision, noise_precision, fit_intercept, max_iter, tol, plug_in), []
    for j in range(d, len(moments.mean)):
        output = moments
        if moments.n_outputs > 1:
            own = np.append(np.arange(d), j)
            parts = moments.mean[own], moments.mean_remainder[own], moments.root[:, own]
            output = Moments(moments.weight, *parts, d)
        fits.append(_fit_output(output, svd, scale, *settings))
    return fits


def _fit_output(
    moments: Moments,
    svd: tuple[Array, Array, Array],
    scale: Array,
    weight_precision: float | None,
    noise_precision: float | None,
    fit_intercept: bool,
    max_iter: int,
    tol: float,
    plug_in: bool,
) -> RegressionFit:
    root, level = moments.root, float(moments.mean[-1])
    unit, floor = target_unit(moments, noise_precision), noise_floor(moments, noise_precision)
    # Integrating out the level uses up one observation.
    n_observations = moments.weight - fit_intercept
    noise_precision = usable_noise_precision(moments.weight, n_observations, noise_precision, unit)
    spectrum = Spectrum.from_svd(svd, root[:, -1], n_observations)
    alpha, beta, n_iter = maximize_evidence(
        spectrum, weight_precision, noise_precision, noise_floor=floor, max_iter=max_iter, tol=tol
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
    effective, uncertainty = spectrum.effective_parameters(alpha / beta), None
    is_tuned = noise_precision is None and not plug_in
    if is_tuned and weight_precision is None and n_observations >= 1:
        placed = posterior.coef, posterior.center, scale, fit_intercept / moments.weight
        uncertainty = average_over_precisions(spectrum, floor).about(*placed)
    elif is_tuned:
        uncertainty = TuningUncertainty(n_observations - effective, 1 / beta)
    return RegressionFit(
        posterior, alpha, beta, effective, float(log_evidence), n_iter, uncertainty
    )
