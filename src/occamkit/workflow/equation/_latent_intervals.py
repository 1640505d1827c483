"""Intervals of the coefficients of a linear model under a `Family`, with at most a weak prior."""

import math

import numpy as np
from scipy import sparse, stats

from occamkit._types import Array, Indices
from occamkit.inference._family_regression import LinearLatent, fit_linear_latent
from occamkit.inference.families import Censored
from occamkit.linear.columns._span import Span
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.ensemble._latent import outcomes_of
from occamkit.workflow.equation._uncertainty import (
    MOST_BLOCKS,
    WEAK_PRIOR,
    Intervals,
    dependent_units,
    row_weights,
)

# So many groups get an intercept each, in the fit that bounds a variance from below.
_MOST_INTERCEPTS = 100
# In `latent_unit`s. A row's latent value is this doubtful only on its way to infinity.
_UNBOUNDED = 30.0


def latent_unit(model: LinearLatent, data: TrainingData) -> float:
    """Return the spread of a censored number, or of its logarithm. Logs of ratios have none."""
    if not isinstance(model.family, Censored):
        return 1.0
    return model.family.location(outcomes_of(data.design, data.y), row_weights(data))[1]


def latent_coefficients(model: LinearLatent, directions: sparse.csr_array) -> tuple[Array, Array]:
    """Return each term's mean and variance. Columns beyond those of the terms are left out."""
    mean, covariance = model.coefficients()
    order = np.roll(np.arange(directions.shape[1]), -1)
    variances = (directions * (directions @ covariance[np.ix_(order, order)])).sum(axis=1)
    return directions @ mean[order], variances.clip(0)


def has_no_maximum(flat: LinearLatent, data: TrainingData) -> bool:
    doubt = flat.predict_dist(data.design.plain).std().max()
    return bool(doubt > _UNBOUNDED * latent_unit(flat, data))


def latent_intervals(
    model: LinearLatent, data: TrainingData, span: Span, directions: sparse.csr_array
) -> Intervals:
    """Under a flat prior they are Wald's, and a term that the rows do not fix has NaN."""
    X, outcomes, weights = data.design.plain, outcomes_of(data.design, data.y), row_weights(data)
    precision = (WEAK_PRIOR * latent_unit(model, data)) ** -2

    def refit(rows: Indices | slice, X: Array = X) -> tuple[Array, Array]:
        fit = fit_linear_latent(model.family, X[rows], outcomes[rows], weights[rows], precision)
        return latent_coefficients(fit, directions)

    means, variances = weak = refit(slice(None))
    spare = data.n_rows - len(span.sizes) - 1
    df: float = spare if spare > 0 else data.n_rows - 1
    if is_flat := not model.prior_variance:
        (means, variances), df = latent_coefficients(model, directions), math.inf

    # Unless weights count copies, a heavy row is still one row, and so a group of its own.
    units = dependent_units(data)
    if units is None and data.counts is None and np.ptp(weights):
        units = np.arange(len(X))
    if units is not None:
        blocks = units % MOST_BLOCKS
        shifts = [refit(np.flatnonzero(blocks != k))[0] - weak[0] for k in np.unique(blocks)]
        jackknife = (len(shifts) - 1) * np.mean(np.square(shifts), axis=0)
        # A jackknife cannot see the noise of a term that one group fixes, or that none does. That
        # noise is at least what is left when the groups' own levels are fitted too.
        if data.groups is not None:
            rows = np.flatnonzero(units % math.ceil((units.max() + 1) / _MOST_INTERCEPTS) == 0)
            wider = np.hstack([X, units[:, None] == np.unique(units[rows])])
            within = refit(rows, wider)[1] * weights[rows].sum() / weights.sum()
            # Where the weak prior has bounded a term, it must not bound the flat prior's interval.
            is_bounded = variances > 2 * weak[1]
            variances = np.where(is_bounded, variances, np.minimum(variances, within))
        variances, df = np.maximum(variances, jackknife), min(df, len(shifts) - 1)

    reaches = stats.t.ppf(0.975, df) * np.sqrt(variances)
    if is_flat:
        reaches[span.steps(directions)[1] > 0] = np.nan
    return Intervals((means - reaches)[None], (means + reaches)[None])
