"""PCA whose dimension is found by automatic relevance determination."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import warn_iteration_cap
from occamkit._estimator._fitting import threads_by_size
from occamkit._types import Seed
from occamkit.latent.probabilistic._base import SingleSubspace, usable_dimension, warn_if_noiseless
from occamkit.latent.probabilistic._cells import check_incomplete_inputs, standardize
from occamkit.latent.probabilistic._em import maximize_bound
from occamkit.latent.probabilistic._m_steps import loading_precisions

# With missing cells an iteration costs q^2 a cell, so the search widens only when it must.
_FIRST_SEARCH = 24


class BayesianPCA(SingleSubspace):
    """Probabilistic PCA with a prior N(0, I / alpha_i) on column i of W. NaN marks a missing cell.

    W and the mean are integrated out by variational Bayes. The alphas and the noise maximise the
    resulting bound on the evidence, which switches off the columns that the data do not support.
    Constant columns and copies of a column are left out of the fit, and restored in the results.

    Parameters
    ----------
    n_components : the most components to keep, or None for no limit.
    max_iter, tol : the fit stops when an iteration gains at most `tol` nats a row.
    random_state : seeds `sample`. The fit is deterministic.

    Attributes
    ----------
    n_components_ : the number q that remain. It is 0 for data that look like isotropic noise.
    mean_, loadings_, noise_variance_, components_, explained_variance_, explained_variance_ratio_ :
        as in `ProbabilisticPCA`, at the posterior mean.
    weight_precision_ : (q,) the alphas.
    parameter_cov_ : (d, q + 1, q + 1) the posterior covariance of (row j of W, mean j), which
        widens `impute`'s standard deviations. One matrix serves all columns of complete data.
    lower_bound_ : the bound on the log evidence. lower_bound_path_ : after each iteration.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.latent import BayesianPCA
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1)) * [1, 2, 3] + 0.1 * rng.normal(size=(200, 3))
    >>> BayesianPCA().fit(X).n_components_
    1
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._check_settings()
        X = check_incomplete_inputs(self, X, reset=True)
        d = X.shape[1]
        limit = usable_dimension(d if self.n_components is None else self.n_components, d)
        cells, center, scale = standardize(self._distinct_columns(X), condense=True)
        # n - 1 components pass through every row, and leave nothing to estimate the noise from.
        limit = min(limit, len(center) - 1, cells.n_rows - 2)
        q = min(limit, _FIRST_SEARCH)
        fit = maximize_bound(cells, q, self.max_iter, self.tol)
        while q < limit and fit.model.loadings.shape[1] > 3 * q // 4:
            q = min(limit, 2 * q)
            fit = maximize_bound(cells, q, self.max_iter, self.tol)
        if not fit.converged:
            warn_iteration_cap("BayesianPCA's EM", self.max_iter)
        warn_if_noiseless(fit.model)

        model = self._store(fit.model.in_units(center, scale))
        self.parameter_cov_ = model.uncertainty
        self.weight_precision_ = loading_precisions(model)
        self.lower_bound_path_ = fit.path - cells.n_observed * np.log(scale)
        self.lower_bound_ = float(self.lower_bound_path_[-1])
        self.n_iter_ = len(fit.path)
        return self
