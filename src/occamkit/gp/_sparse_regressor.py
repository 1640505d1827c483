"""Sparse variational Gaussian process regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit import _checks
from occamkit._arrays import is_dask
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._kernel_inputs import Points, check_regression_points
from occamkit._estimator._repeats import rows_without_copies
from occamkit._memory import check_memory
from occamkit._types import Seed
from occamkit.errors import InputError
from occamkit.gp._base import BaseGPRegressor
from occamkit.gp._prior import ScaledPrior
from occamkit.gp._rows import MemoryRows, Rows, chunked_rows, random_rows
from occamkit.gp._sparse_bound import Bound, InducingFeatures, feature_sums
from occamkit.gp._sparse_posterior import SparsePosterior
from occamkit.gp._sparse_tuning import CANDIDATES_EACH, SparseSearch, best_noise_variance
from occamkit.kernels import Kernel
from occamkit.kernels._points import as_points

_SAMPLE_ROWS = 10_000
_DISTINCT_SHARE = 0.5


class SparseGPRegressor(BaseGPRegressor):
    """Gaussian process regression for long tables, through m inducing points, in O(n m^2) time.

    The function is summarised by its values at the inducing points, and the fit maximises
    Titsias's lower bound on the evidence. Rows are processed in chunks, so the memory needed beyond
    the data does not grow with n, and X and y may be Dask collections. Every argument and attribute
    is in the units of the raw data.

    Parameters
    ----------
    kernel, noise_variance, normalize : as in `GPRegressor`. To start from an earlier fit, pass
        its `kernel_` and `noise_variance_`.
    optimize : whether to tune the kernel, the noise and the inducing points. If False,
        `noise_variance` must be given.
    n_inducing : the most inducing points to use. Fewer are kept if more would add nothing.
    inducing_points : (m, d) points to start from, in place of `n_inducing` rows of X.
    optimize_inducing : whether to move the inducing points where that improves the bound.
    max_iter : the most L-BFGS steps.
    tol : tuning stops when three steps raise the bound by less than this for each 1,000 rows.
    max_tuning_rows : tune on a random subset of this many rows, or with None on all rows. Rare
        values of an input are kept in it. The posterior and the final noise use every row.
    random_state : the seed for that subset and for the choice of inducing points.

    Attributes
    ----------
    kernel_, noise_variance_, n_iter_ : as in `GPRegressor`.
    uncertainty_ : as in `GPRegressor` when there are at most `n_inducing` rows; otherwise None.
    inducing_points_ : (m, d) the inducing points in use.
    log_evidence_ : the lower bound on log p(y | X), for all rows.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.gp import SparseGPRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 6, (200, 1))
    >>> y = np.sin(X[:, 0]) + 0.05 * rng.normal(size=200)
    >>> SparseGPRegressor(n_inducing=12).fit(X, y).predict([[1.6], [4.7]]).round(1)
    array([ 1., -1.])
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        noise_variance: float | None = None,
        normalize: bool = True,
        optimize: bool = True,
        *,
        n_inducing: int = 256,
        inducing_points: Any = None,
        optimize_inducing: bool = True,
        max_iter: int = 500,
        tol: float = 1.0,
        max_tuning_rows: int | None = _SAMPLE_ROWS,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.noise_variance = noise_variance
        self.normalize = normalize
        self.optimize = optimize
        self.n_inducing = n_inducing
        self.inducing_points = inducing_points
        self.optimize_inducing = optimize_inducing
        self.max_iter = max_iter
        self.tol = tol
        self.max_tuning_rows = max_tuning_rows
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Tune on some of the rows, then condition on all of X (n, d) and y (n,)."""
        given = self._check_parameters()
        rng = _checks.check_random_state(self.random_state)
        _checks.forget_fit(self)
        rows = self._check_rows(given, X, y)
        search = self._plan_search(given, rows, rng)
        prior = search.prior
        if self.optimize and prior.target_varies:
            state = search.run(self.noise_variance)
            if not state.converged:
                _checks.warn_iteration_cap("SparseGPRegressor", self.max_iter)
        else:
            fixed = None if self.optimize else self.noise_variance
            state = search.place(prior.kernel, float(fixed or prior.variance))

        features = InducingFeatures.at(state.kernel, state.points)
        sums = rows.reduce(feature_sums, features, prior.mean)
        noise_variance = state.noise_variance
        if self.optimize and search.rows_left_out:
            noise_variance = best_noise_variance(sums, noise_variance, prior.variance)
        bound = Bound.of(sums, noise_variance)

        self.posterior_ = SparsePosterior.of(features, bound, noise_variance, prior.mean)
        self.kernel_, self.noise_variance_ = state.kernel, noise_variance
        self.inducing_points_, self.log_evidence_ = state.points, bound.value
        self.n_iter_, self.uncertainty_ = max(state.n_iter, int(self.optimize)), state.uncertainty
        return self

    def _plan_search(self, given: Kernel, rows: Rows, rng: np.random.Generator) -> SparseSearch:
        """Draw the rows that set the scales, the starts and the inducing points."""
        size = self.max_tuning_rows or max(_SAMPLE_ROWS, CANDIDATES_EACH * self.n_inducing)
        drawn = random_rows(rows, size, rng)
        points = self._check_inducing_points(given, drawn.X)
        m = min(self.n_inducing, len(drawn)) if points is None else len(points)
        check_memory(
            (CANDIDATES_EACH + 8) * m * m,
            f"A sparse Gaussian process with {m:,} inducing points",
            "Use fewer of them.",
        )
        prior = ScaledPrior.of(
            given, drawn.X, drawn.y, normalize=self.normalize, optimize=self.optimize
        )
        sample = drawn.select(rows_without_copies(given, drawn.X, drawn.y))
        # Where most rows are copies, the others would only bring the copies back.
        rows_left_out = len(drawn) < len(rows) and len(sample) > _DISTINCT_SHARE * len(drawn)
        return SparseSearch(
            prior=prior,
            rows=rows if rows_left_out and self.max_tuning_rows is None else sample,
            sample=sample,
            rows_left_out=rows_left_out,
            n_inducing=self.n_inducing,
            given_points=points,
            move_points=self.optimize_inducing,
            max_iter=self.max_iter,
            tol=self.tol,
            rng=rng,
        )

    def _check_rows(self, kernel: Kernel, X: Any, y: Any) -> Rows:
        if not is_dask(X):
            return MemoryRows(*check_regression_points(self, kernel, X, y))
        if kernel.point_kind not in ("vectors", "any"):
            raise InputError(
                f"Dask input must be rows of numbers, but {kernel!r} does not take those. "
                "Call compute() on X and y first."
            )
        return chunked_rows(self, X, y)

    def _check_inducing_points(self, kernel: Kernel, X: Points) -> Points | None:
        if self.inducing_points is None:
            return None
        if kernel.point_kind == "precomputed":
            raise InputError(
                "With a precomputed kernel the inducing points are chosen among the training "
                "rows. Give n_inducing in place of inducing_points."
            )
        points = as_points(kernel.point_kind, self.inducing_points, "inducing_points")
        if points.shape[1:] != X.shape[1:]:
            raise InputError(
                f"inducing_points has shape {points.shape}, but the rows of X have shape "
                f"{X.shape[1:]}. Give each point as a row, with the columns of X."
            )
        return np.array(points, order="C")

    def _check_own_parameters(self) -> None:
        _checks.check_count(n_inducing=self.n_inducing)
        _checks.check_choice("optimize_inducing", self.optimize_inducing, (True, False))
        if not (self.optimize or self.noise_variance):
            raise InputError(
                "With optimize=False, SparseGPRegressor needs a positive noise_variance, because "
                "its approximation is undefined without noise. Give one, or set optimize=True."
            )
