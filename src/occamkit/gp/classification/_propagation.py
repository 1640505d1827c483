"""Expectation propagation and variational inference, as one sweep with two local updates.

A site is exp(nu z - d z^2 / 2). Its cavity is the posterior of its z with the site left out.
Every sweep refits all the sites to their cavities at once, and factorises once.
"""

import math
from abc import abstractmethod

import numpy as np

from occamkit._types import Array
from occamkit.gp.classification._averaging import average_log_probabilities
from occamkit.gp.classification._bound_matching import match_bound
from occamkit.gp.classification._evidence import Approximation, ClassEvidence
from occamkit.gp.classification._factors import Match
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import class_scores
from occamkit.gp.classification._moment_matching import match_moments
from occamkit.gp.classification._newton import latent_mode
from occamkit.gp.classification._sites import Sites, factor_sites, solve

# A cavity's variance is 1 / R_ii - 1 / d, which keeps six decimals at this floor.
_LEAST_PRECISION = 1e-10
_LEAST_VARIANCE = 1e-10
# The largest change that a site may still ask of its mean, in standard deviations, or variance.
_TOLERANCE = 1e-4
_FIRST_STEP, _LEAST_STEP = 0.8, 0.05


class _Propagation(ClassEvidence):
    _last_sites: tuple[Array, Array] | None = None

    @abstractmethod
    def _match(self, observed: Array, mean: Array, variance: Array) -> Match:
        """Refit each site to its cavity."""

    def approximate(self, gram: Gram) -> Approximation:
        observed = self._observed()
        precision, linear = self._last_sites or self._laplace_sites(gram)
        step, last_change = _FIRST_STEP, np.zeros(2 * observed.size)
        for _ in range(self.max_iter):
            sites = factor_sites(gram, precision)
            dual, latent, z = self._posterior_mean(gram, sites, linear)
            slope = linear - precision * z
            variance = np.maximum(1 / sites.diagonal() - 1 / precision, _LEAST_VARIANCE)
            mean = z - variance * slope
            match = self._match(observed, mean, variance)
            log_ratios = 0.5 * (np.log1p(variance * precision) + variance * slope**2)
            log_evidence = float(np.sum(match.log_mass + log_ratios)) + _log_mass(
                sites, dual, latent - self.labels.prior_mean
            )

            wanted, moved = np.maximum(match.precision, _LEAST_PRECISION), match.slope - slope
            marginal = variance / (1 + variance * precision)
            change = np.append(
                moved * variance / np.sqrt(marginal), (wanted - precision) * marginal
            )
            if converged := bool(np.abs(change).max() < _TOLERANCE):
                self._last_sites = precision, linear
                break
            # Sites that move together can overshoot, which shows as a reversal.
            reversal = -np.sum(change * last_change) > 0.5 * np.sum(last_change**2)
            step = max(0.6 * step, _LEAST_STEP) if reversal else min(1.1 * step, 1.0)
            last_change = change
            wanted_linear = match.slope + wanted * (mean + variance * match.slope)
            precision = precision + step * (wanted - precision)
            linear = linear + step * (wanted_linear - linear)
        return Approximation(dual, latent, sites, log_evidence, converged)

    def _observed(self) -> Array:
        m = self.labels.shape[1]
        classes = np.arange(m + 1) if m > 1 else np.ones(1)
        return (self.labels.codes[:, None] == classes).astype(np.float64)

    def _laplace_sites(self, gram: Gram) -> tuple[Array, Array]:
        state = latent_mode(gram, self.labels, None, self.max_iter).state
        rates = state.precisions()
        precision = np.maximum(rates, _LEAST_PRECISION)
        if rates.shape[1] == 1:
            return precision, self.labels.expand(state.latent)[1] + precision * state.latent
        return precision, self._observed() - rates + precision * np.log(rates)

    def _posterior_mean(
        self, gram: Gram, sites: Sites, linear: Array
    ) -> tuple[Array, Array, Array]:
        """Return a and f, each (n, m), and the mean of each site's z."""
        dual = np.zeros(self.labels.shape)
        latent, precision = self.labels.prior_mean + dual, sites.precisions
        # The second pass recovers the digits that a large K costs the first.
        for _ in range(2):
            slope = linear - precision * _site_variables(latent, precision, linear)
            dual = dual + solve(sites, gram, slope[:, -dual.shape[1] :] - dual)
            latent = self.labels.prior_mean + gram.times(dual)
        return dual, latent, _site_variables(latent, precision, linear)


class PropagationEvidence(_Propagation):
    """Expectation propagation: each site matches the mean and variance of cavity times factor."""

    def _match(self, observed: Array, mean: Array, variance: Array) -> Match:
        return match_moments(observed, mean, variance)

    def refined_value(self, gram: Gram, fit: Approximation) -> float:
        """Take a softmax row's sites out together, and integrate the softmax over that cavity.

        Sites matched one at a time make the row's offset Gaussian, which loses about 0.05 nats.
        """
        n, m = self.labels.shape
        if m == 1:
            return fit.log_evidence
        d = fit.sites.precisions
        weights = -d[:, 1:, None] * d[:, None, 1:] / d.sum(axis=1)[:, None, None]
        np.einsum("nkk->nk", weights)[:] += d[:, 1:]
        covariance = fit.sites.training_terms(gram)[0]
        kept = np.eye(m) - covariance @ weights
        cavity = np.asarray(np.linalg.solve(kept, covariance), dtype=np.float64)
        pull = np.einsum("njk,nk->nj", cavity, fit.dual)
        log_probs = average_log_probabilities((fit.latent - pull)[:, None], cavity)
        shift = fit.latent - self.labels.prior_mean
        log_det = fit.sites.log_det + np.linalg.slogdet(kept)[1].sum()
        own = log_probs[np.arange(n), self.labels.codes].sum()
        return float(own + 0.5 * (np.sum(fit.dual * (pull - shift)) - log_det))


class VariationalEvidence(_Propagation):
    """The Gaussian that maximises a lower bound on the evidence, and that bound."""

    def _match(self, observed: Array, mean: Array, variance: Array) -> Match:
        return match_bound(observed, mean, variance)


def _site_variables(latent: Array, precision: Array, linear: Array) -> Array:
    """Return z: the log odds, or the scores less the offset that suits the row's sites best."""
    if latent.shape[1] == 1:
        return latent
    scores = class_scores(latent)
    offset = (precision * scores - linear).sum(axis=1) / precision.sum(axis=1)
    return scores - offset[:, None]


def _log_mass(sites: Sites, dual: Array, shift: Array) -> float:
    """Return the log integral of prior times sites, each site being 1 at the posterior mean."""
    value = -0.5 * (np.sum(dual * shift) + sites.log_det)
    if dual.shape[1] > 1:
        value += 0.5 * np.log(2 * math.pi / sites.precisions.sum(axis=1)).sum()
    return float(value)
