"""Laplace's approximation: the Gaussian with the posterior's mode and its curvature there."""

import numpy as np

from occamkit._types import Array
from occamkit.gp.classification._evidence import Approximation, ClassEvidence
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._newton import LatentState, latent_mode
from occamkit.gp.classification._sites import factor_sites, solve
from occamkit.inference._laplace import Mode


class LaplaceEvidence(ClassEvidence):
    """L = log p(y | f) - a^T K a / 2 - log |I + W K| / 2 at the mode."""

    _last_mode: Mode[LatentState] | None = None

    def approximate(self, gram: Gram) -> Approximation:
        mode = latent_mode(gram, self.labels, self._last_mode, self.max_iter)
        sites = factor_sites(gram, mode.state.precisions())
        dual = mode.point
        if mode.converged:
            # The search cannot see the part of a that K annuls, but the gradient can.
            dual = dual + solve(sites, gram, mode.state.residual)
        self._last_mode = mode
        log_evidence = mode.log_evidence(sites.log_det)
        return Approximation(dual, mode.state.latent, sites, log_evidence, mode.converged)

    def _response(self, gram: Gram, fit: Approximation, covariance: Array) -> Array:
        """The mode moves by (I + K W)^-1 dK a, and the determinant follows it.

        For a row with covariance S, d log |I + W K| / df = W (diag(S) - 2 S p).
        """
        curvature = self.labels.expand(fit.latent)[2]
        spread = np.einsum("nkk->nk", covariance)
        skew = spread - 2 * np.einsum("njk,nk->nj", covariance, curvature.probs)
        return solve(fit.sites, gram, -0.5 * curvature.times(skew))
