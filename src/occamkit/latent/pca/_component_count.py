"""How many principal components to keep, given every eigenvalue in descending order."""

import numpy as np
from scipy.special import gammaln

from occamkit._types import Array


def count_for_share(spectrum: Array, share: float) -> int:
    """Return the fewest components that hold more than this share of the variance."""
    held = np.cumsum(spectrum)
    return int(np.searchsorted(held, share * held[-1], side="right")) + 1 if held[-1] else 1


def count_by_evidence(spectrum: Array, n: float) -> int:
    """Return the k below d that maximises Minka's Laplace evidence for probabilistic PCA.

    With v the mean of the eigenvalues that are left, and m = d k - k (k + 1) / 2,

        2 log p = 2 log p(U) - n log|C| + (m + k) log(2 pi / n) - log|A|
        |A|     = prod over i <= k, j > i of (l_i - l_j) (1 / c_j - 1 / c_i)

    where c, the spectrum of C, is l up to k and v beyond.
    """
    d, rank = len(spectrum), int(np.count_nonzero(spectrum))
    if rank < d or d == 1:
        # With no noise left, the evidence is unbounded at the rank.
        return max(rank, 1)
    evidence = np.full(d, -np.inf)
    log_prior = log_gaps = 0.0
    for k in range(1, d):
        kept, left = spectrum[:k], spectrum[k:]
        if kept[-1] - left[0] <= 1e-12 * kept[-1]:
            # Tied eigenvalues leave the Hessian singular from here on.
            break
        half, noise = (d - k + 1) / 2, left.mean()
        log_prior += gammaln(half) - half * np.log(np.pi) - np.log(2)
        log_gaps += np.log(kept[-1] - left).sum() + np.log(1 / kept[-1] - 1 / kept[:-1]).sum()
        log_hessian = log_gaps + (d - k) * np.log(1 / noise - 1 / kept).sum()
        log_det = np.log(kept).sum() + (d - k) * np.log(noise)
        volume = (d * k - k * (k - 1) / 2) * np.log(2 * np.pi / n)
        evidence[k] = 2 * log_prior - n * log_det + volume - log_hessian
    return max(int(evidence.argmax()), 1)
