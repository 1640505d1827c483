"""Probabilistic PCA by maximum likelihood."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, warn_iteration_cap
from occamkit._estimator._fitting import threads_by_size
from occamkit._types import Seed
from occamkit.latent.probabilistic._base import SingleSubspace, usable_dimension, warn_if_noiseless
from occamkit.latent.probabilistic._cells import check_incomplete_inputs, standardize
from occamkit.latent.probabilistic._dimension import cross_validate_dimension
from occamkit.latent.probabilistic._em import cell_errors, maximize_likelihood


class ProbabilisticPCA(SingleSubspace):
    """PCA as a probability model, which gives densities and accepts missing values (NaN).

    A row is x = mean + W z + noise, with z ~ N(0, I), and the fit is by maximum likelihood.

    Parameters
    ----------
    n_components : the dimension q of z, or "cv" to choose it by 5-fold held-out likelihood.
        That leaves constant columns and copies of a column out of the fit.
    solver : "auto" is the closed form, or EM if cells are missing. "em" is EM from a random start.
    max_iter, tol : EM stops when an iteration gains at most `tol` nats a row.
    random_state : seeds `sample`, the folds of "cv" and the start of "em".

    Attributes
    ----------
    mean_ : (d,). loadings_ : W, (d, q), with orthogonal columns, longest first.
    noise_variance_ : the variance of a cell about the subspace.
    components_ : (q, d) the columns of W at unit length; zero for an unused component.
    explained_variance_, explained_variance_ratio_ : (q,) the model's variance along each.
    log_likelihood_ : of the observed training cells. log_likelihood_path_ : after each iteration.
    cv_dimensions_, cv_scores_ : each q tried and its mean held-out log density; empty without "cv".

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.latent import ProbabilisticPCA
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1)) * [1, 2, 3] + 0.1 * rng.normal(size=(200, 3))
    >>> ProbabilisticPCA(1).fit(X).impute([[1.0, 2.0, np.nan]]).round(1).tolist()
    [[1.0, 2.0, 3.0]]
    """

    def __init__(
        self,
        n_components: int | str = 2,
        *,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rng = self._check_settings()
        check_choice("solver", self.solver, ("auto", "em"))
        X = check_incomplete_inputs(self, X, reset=True)
        chooses = isinstance(self.n_components, str)
        X = self._distinct_columns(X) if chooses else X
        cells, center, scale = standardize(X, condense=not chooses)
        scores: dict[int, float] = {}
        folds_converged = True
        if isinstance(self.n_components, str):
            check_choice("n_components, unless a number,", self.n_components, ("cv",))
            scores, folds_converged = cross_validate_dimension(cells, self.max_iter, self.tol, rng)
            n_components = max(1, max(scores, key=scores.__getitem__))
        else:
            n_components = self.n_components
        q = usable_dimension(n_components, len(center))
        start = rng if self.solver == "em" else None
        fit = maximize_likelihood(cells, q, self.max_iter, self.tol, start)
        if not (fit.converged and folds_converged):
            warn_iteration_cap("ProbabilisticPCA's EM", self.max_iter)
        warn_if_noiseless(fit.model)

        log_jacobian = cells.n_observed * np.log(scale)
        self._store(fit.model.in_units(center, scale).padded(n_components))
        errors = scale**2 * cell_errors(fit.model, cells)
        if redundancy := self._redundancy:
            errors = np.insert(errors, redundancy.places, np.median(errors))
        self._cell_errors_ = errors[None]
        self.log_likelihood_path_ = fit.path - log_jacobian
        self.log_likelihood_ = float(self.log_likelihood_path_[-1])
        self.n_iter_ = len(fit.path)
        self.cv_dimensions_ = np.array(list(scores), dtype=np.intp)
        self.cv_scores_ = np.array(list(scores.values())) - log_jacobian / cells.n_rows
        return self
