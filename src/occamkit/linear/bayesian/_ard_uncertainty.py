"""The uncertainty of a regression whose columns were chosen on the same rows.

Chance lets a few useless columns fit some of the noise, so the chosen model cannot judge its own
error. The judge is the model with all columns, or with only the clearest ones if its evidence
pays for the search.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from occamkit._linalg import reciprocal
from occamkit._types import Array
from occamkit.inference import Moments
from occamkit.inference._linear_evidence import Spectrum
from occamkit.inference._tuning_uncertainty import TuningUncertainty, average_over_precisions
from occamkit.linear.bayesian._ard_posterior import ARDFit
from occamkit.linear.bayesian._posterior import noise_floor

# With this many rows for each column, the choice changes the error by under 1%.
_MANY_ROWS = 30
_MOST_SUBSETS = 8


def selection_uncertainty(moments: Moments, fit: ARDFit, fit_intercept: bool) -> TuningUncertainty:
    """moments : from `centred_problem`."""
    n, spread = moments.weight - fit_intercept, moments.spread()[:-1]
    d = np.count_nonzero(spread)
    if not 1 <= n < _MANY_ROWS * d:
        return TuningUncertainty(n - fit.effective_parameters, 1 / fit.noise_precision)
    best, judge, floor = -np.inf, None, noise_floor(moments, None)
    for scale, log_prior in _subsets(spread, fit):
        used = np.flatnonzero(scale)
        spectrum = Spectrum.from_root(moments.root[:, used] / scale[used], moments.root[:, -1], n)
        averaged = average_over_precisions(spectrum, floor)
        if judge is None or averaged.log_evidence + log_prior > best:
            best, judge = averaged.log_evidence + log_prior, (averaged, scale)
    assert judge is not None
    averaged, scale = judge
    return averaged.about(fit.coef, moments.mean[:-1].copy(), scale, fit_intercept / moments.weight)


def _subsets(spread: Array, fit: ARDFit) -> Iterator[tuple[Array, float]]:
    """Yield the columns' scales, 0 for those left out, and the log prior odds of that choice."""
    yield spread, 0.0
    d = np.count_nonzero(spread)
    n_kept = min(np.count_nonzero(fit.coef), d - 1)
    clarity = np.abs(fit.coef) * reciprocal(np.hypot.reduce(fit.covariance_root, 1, initial=0))
    ranks = np.argsort(np.argsort(-clarity, kind="stable"))
    for k in np.unique(np.geomspace(1, n_kept, _MOST_SUBSETS).round()) if n_kept > 0 else ():
        # Every size is as likely, and so is every subset of one size.
        yield spread * (ranks < k), float(special.betaln(k + 1, d - k + 1))
