"""Principal component analysis."""

from functools import reduce
from numbers import Integral, Real
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from occamkit import _checks
from occamkit._arrays import check_finite, is_dask
from occamkit._checks import forget_fit
from occamkit._estimator._fitting import threads_by_size
from occamkit._linalg import reciprocal
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.errors import InputError, NumericalError
from occamkit.inference import Moments
from occamkit.inference.chunks import ChunkedRows
from occamkit.latent._leading_eigenpairs import lanczos_pays
from occamkit.latent._projection import Projection
from occamkit.latent._scores import check_scores, project
from occamkit.latent.pca import _principal_axes as principal
from occamkit.latent.pca._component_count import count_by_evidence, count_for_share

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
_NORMALIZERS = ("auto", "QR", "LU", "none")
# Up to this width, Moments are quick to compute and small enough to keep.
_ALWAYS_SUMMARIZED = 1000
_BLOCK_DOUBLES = 2**20


class PCA(Projection):
    """Principal component analysis: the orthogonal directions in which the rows vary most.

    Parameters
    ----------
    n_components : how many to keep. Give a count; a share of the variance, between 0 and 1;
        "mle" for the count with the greatest evidence; or None for all.
    whiten : scale the scores to variance 1. A direction without variance scores 0.
    svd_solver : "full" is an SVD; "covariance_eigh" decomposes the smaller of X^T X and X X^T;
        "arpack" and "randomized" are a Lanczos iteration. "auto" chooses by the shape of X.
        Each falls back on the SVD where it would lose accuracy.
    tol : the relative accuracy of the Lanczos iteration. 0 means machine precision.
    random_state : seeds the Lanczos iteration.
    copy, iterated_power, n_oversamples, power_iteration_normalizer : accepted as in scikit-learn,
        but without effect, since X is never changed and no solver is approximate.

    Attributes
    ----------
    components_ : (k, d) the directions, each with its largest entry positive.
    explained_variance_, explained_variance_ratio_ : (k,) the variance along each, with divisor
        n - 1, and its share of the total.
    mean_, singular_values_, noise_variance_, n_components_, n_samples_ : as in scikit-learn.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.latent import PCA
    >>> X = np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])
    >>> model = PCA(1).fit(X)
    >>> model.components_.round(2).tolist()
    [[0.6, 0.8]]
    >>> model.transform([[9.0, 12.0]]).round(2).tolist()
    [[10.0]]
    """

    moments_: Moments

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit to these rows alone. X may be sparse, or a Dask array or dataframe."""
        self._check_arguments()
        forget_fit(self)
        rows = self._rows(X, reset=True)
        chunked = isinstance(rows, ChunkedRows)
        n, d = (rows.n_samples, rows.n_features) if chunked else rows.shape
        if n == 1:
            raise InputError("X has 1 sample, but a variance needs at least two rows.")
        self._check_count(min(n, d), f"{n} rows of {d} columns")
        if self.n_components == "mle" and n < d:
            raise InputError(
                f"n_components='mle' needs at least as many rows as columns, but X has {n} rows "
                f"and {d} columns. Give a number, or use BayesianPCA."
            )
        truncates = self._truncates(min(n, d))
        if chunked or d <= _ALWAYS_SUMMARIZED or (n >= d and not truncates):
            return self._fit_moments(_summarize(rows))
        check_finite(rows, "X")
        if sparse.issparse(rows) and truncates:
            count = int(self.n_components or 0)
            return self._store(n, *principal.sparse_axes(rows, count, self._rng(), self.tol))
        if sparse.issparse(rows):
            check_memory(4.0 * n * d, "PCA of this sparse matrix", "Ask for a few components.")
            rows = rows.toarray()
        mean, centered = principal.centered_rows(rows)
        return self._store(n, mean, self._axes(centered, n))

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Add rows, as few as one. The result is that of `fit` on all the rows so far."""
        self._check_arguments()
        first = not hasattr(self, "components_")
        if not (first or hasattr(self, "moments_")):
            raise InputError(
                f"partial_fit cannot add rows after fit on {self.n_features_in_:,} columns, since "
                "fit kept no summary of so wide a table. Start a new PCA, and use partial_fit "
                "from the first batch."
            )
        rows = self._rows(X, reset=first)
        self._check_count(self.n_features_in_, f"{self.n_features_in_} columns")
        added = _summarize(rows)
        return self._fit_moments(added if first else self.moments_ + added)

    def transform(self, X: ArrayLike) -> Any:
        """Return the scores (n, k); for Dask input, as a Dask array that is not yet computed."""
        _checks.check_fitted(self)
        weights = self.components_.T * (reciprocal(self._spreads()) if self.whiten else 1.0)
        rows = self._rows(X, reset=False)
        spreads = 1.0 if self.whiten else self._spreads()
        if isinstance(rows, ChunkedRows):
            return _lazy_scores(rows, self.mean_, weights, spreads)
        check_finite(rows, "X")
        return _scores(rows, self.mean_, weights, spreads)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return the rows (n, d) of the principal subspace that have these scores."""
        scores = check_scores(self, X)
        return (scores * self._spreads() if self.whiten else scores) @ self.components_ + self.mean_

    def get_covariance(self) -> Array:
        """Return the covariance (d, d) of the probabilistic PCA with these components."""
        return self._matrix_with(self._noise(), self.explained_variance_)

    def get_precision(self) -> Array:
        """Return the inverse of `get_covariance()`."""
        return self._matrix_with(1 / self._proper_noise(), 1 / self.explained_variance_)

    def score_samples(self, X: ArrayLike) -> Array:
        """Return each row's log density under N(`mean_`, `get_covariance()`)."""
        rows: Any = _checks.check_new_inputs(self, X, accept_sparse="csr")
        noise, n_left = self._proper_noise(), self.n_features_in_ - self.n_components_
        constant = np.log(2 * np.pi * self.explained_variance_).sum()
        constant += n_left * np.log(2 * np.pi * noise)
        distances = []
        for block in _dense_blocks(rows):
            centered = block - self.mean_
            scores = centered @ self.components_.T
            distances.append(np.sum(scores**2 / self.explained_variance_, axis=1))
            if n_left:
                distances[-1] += np.sum((centered - scores @ self.components_) ** 2, axis=1) / noise
        return -0.5 * (constant + np.concatenate(distances))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log density of the rows."""
        return float(self.score_samples(X).mean())

    def _check_arguments(self) -> None:
        given = self.n_components
        is_count = isinstance(given, Integral) and not isinstance(given, bool) and int(given) >= 0
        is_share = isinstance(given, Real) and 0 < float(given) < 1
        if not (
            given is None or is_count or is_share or (isinstance(given, str) and given == "mle")
        ):
            raise InputError(
                "n_components must be a whole number, a share of the variance strictly between "
                f"0 and 1, 'mle' or None, not {given!r}."
            )
        self._check_options("copy", "whiten")
        _checks.check_choice("svd_solver", self.svd_solver, _SOLVERS)
        _checks.check_choice(
            "power_iteration_normalizer", self.power_iteration_normalizer, _NORMALIZERS
        )
        _checks.check_non_negative(tol=self.tol)
        _checks.check_count(n_oversamples=self.n_oversamples)

    def _check_count(self, most: int, data: str) -> None:
        if isinstance(self.n_components, Integral) and int(self.n_components) > most:
            raise InputError(
                f"n_components={self.n_components}, but {data} have at most {most} components. "
                "Lower n_components."
            )

    def _rows(self, X: Any, *, reset: bool) -> Any:
        if is_dask(X):
            return ChunkedRows.from_input(self, X, reset=reset)
        return _checks.check_inputs(self, X, reset=reset, finite=False, accept_sparse="csr")

    def _truncates(self, size: int) -> bool:
        count = int(self.n_components) if isinstance(self.n_components, Integral) else 0
        if self.svd_solver == "auto":
            return lanczos_pays(size, count)
        return self.svd_solver in ("arpack", "randomized") and 0 < count < size

    def _fit_moments(self, moments: Moments) -> Self:
        n = round(moments.weight)
        self._store(n, moments.mean.copy(), self._axes(moments.root, n))
        self.moments_ = moments
        return self

    def _axes(self, factor: Array, n: int) -> principal.Axes:
        wanted = self.n_components
        if isinstance(wanted, str):
            count = count_by_evidence(principal.relative_spectrum(factor, accurate=True), n)
        elif wanted is None:
            count = min(n, factor.shape[1])
        elif 0 < wanted < 1:
            count = count_for_share(principal.relative_spectrum(factor, accurate=False), wanted)
        else:
            count = int(wanted)
        if self._truncates(min(factor.shape)):
            return principal.truncated_axes(factor, count, self._rng(), self.tol)
        return principal.dense_axes(factor, count, may_square=self.svd_solver != "full")

    def _store(self, n: int, mean: Array, axes: principal.Axes) -> Self:
        count = len(axes.lengths)
        n_left = max(min(n, len(mean)) - count, 1)
        with np.errstate(over="ignore"):
            squares = np.append(axes.lengths**2, axes.residual / n_left)
            variances = squares / max(n - 1, 1) * axes.unit * axes.unit
        if not np.isfinite(variances).all():
            raise NumericalError("The variances are too large for double precision. Rescale X.")
        self.n_samples_, self.n_components_ = n, count
        self.mean_, self.components_ = mean, axes.directions
        self.singular_values_ = axes.lengths * axes.unit
        self.explained_variance_, self.noise_variance_ = variances[:-1].copy(), float(variances[-1])
        self.explained_variance_ratio_ = axes.shares()
        return self

    def _spreads(self) -> Array:
        return self.singular_values_ / np.sqrt(max(self.n_samples_ - 1, 1))

    def _noise(self) -> float:
        """Return the mean of all d - k other variances; `noise_variance_` omits those beyond n."""
        _checks.check_fitted(self)
        d, count = self.n_features_in_, self.n_components_
        return self.noise_variance_ * max(min(self.n_samples_, d) - count, 0) / max(d - count, 1)

    def _proper_noise(self) -> float:
        noise = self._noise()
        complete = self.n_components_ == self.n_features_in_
        if not (self.explained_variance_.all() and (noise or complete)):
            raise NumericalError(
                "The training rows have zero variance in some direction, so there is no density. "
                "Lower n_components, or drop constant and repeated columns."
            )
        # Without other directions, any value serves, and this one cancels least.
        return float(self.explained_variance_[0]) if complete else noise

    def _matrix_with(self, elsewhere: float, along_components: Array) -> Array:
        d = self.n_features_in_
        check_memory(d * d, f"A matrix of {d:,} by {d:,}", "Use components_ or score_samples.")
        matrix = (self.components_.T * (along_components - elsewhere)) @ self.components_
        matrix.flat[:: d + 1] += elsewhere
        return matrix


def _dense_blocks(rows: Any, at_least: int = 1) -> Any:
    size = max(_BLOCK_DOUBLES // rows.shape[1], at_least)
    for start in range(0, rows.shape[0], size):
        block = rows[start : start + size]
        yield block.toarray() if sparse.issparse(block) else block


def _summarize(rows: Any) -> Moments:
    if isinstance(rows, ChunkedRows):
        return rows.reduce(Moments.from_data)
    if not sparse.issparse(rows):
        return Moments.from_data(rows)
    n, d = rows.shape
    check_finite(rows, "X")
    check_memory(8.0 * min(n, d) * d, f"Summarising {d:,} columns", "Fit a few components.")
    return reduce(add, map(Moments.from_data, _dense_blocks(rows, at_least=4 * d)))


def _scores(rows: Any, mean: Array, weights: Array, spreads: Array | float) -> Array:
    if sparse.issparse(rows):
        return rows @ weights - mean @ weights
    return project(rows, mean, weights, spreads)


def _lazy_scores(rows: ChunkedRows, mean: Array, weights: Array, spreads: Array | float) -> Any:
    import dask
    import dask.array

    score, arguments = dask.delayed(_scores), [*map(dask.delayed, (mean, weights, spreads))]
    blocks = [
        dask.array.from_delayed(score(chunk[0], *arguments), (size, weights.shape[1]), np.float64)
        for chunk, size in zip(rows.chunks, rows.sizes, strict=True)
    ]
    return dask.array.concatenate(blocks)
