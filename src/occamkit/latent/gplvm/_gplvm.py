"""The Gaussian process latent variable model (Lawrence, 2005)."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from occamkit import _checks
from occamkit._caller import warn
from occamkit._estimator._fitting import threads_by_size
from occamkit._linalg import column_mean_and_spread
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError, InputTypeError
from occamkit.kernels import RBF, Kernel
from occamkit.kernels._parameters import KernelParametersMixin
from occamkit.latent._scores import check_scores
from occamkit.latent.gplvm._extra_noise import extra_noise
from occamkit.latent.gplvm._fit import fit_latent
from occamkit.latent.gplvm._map import LatentMap

# Multiples of the training rows' reach. Past the second, the square of a slope can overflow.
_FAR, _FARTHEST = 10, 1e40


class GPLVM(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelParametersMixin, BaseEstimator
):
    """Probabilistic PCA with a Gaussian process in place of the linear map.

    Each column is a Gaussian process of the rows' latent points. The points, the kernel and the
    noise maximise the likelihood, starting from PCA. Columns are centred and share one scale, so
    standardise those of different units first. Copies of a row count once.

    Parameters
    ----------
    n_components : the dimension of the latent points.
    kernel : the starting kernel, by default RBF with one length scale. It maps latent points of
        mean square 1 to the data divided by `scale_`, and gains an amplitude if it has none.
    max_iter : the most L-BFGS steps. Reaching it gives a warning.
    tol : stop when ten steps raise the log likelihood by less than this for each cell of X.

    Attributes
    ----------
    embedding_ : (n, n_components) the training rows' latent points.
    mean_, scale_ : each column's mean, and the root mean variance of the columns that vary.
    kernel_, noise_variance_ : the fitted kernel, and the noise variance in the units of X.
    log_likelihood_ : log p(X | embedding_). The points are optimised, not integrated out, so this
        is not an evidence and cannot choose `n_components`.
    n_iter_ : the steps taken.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.latent import GPLVM
    >>> angle = np.linspace(0, 3, 15)
    >>> arc = np.column_stack([np.cos(angle), np.sin(angle)])
    >>> steps = np.diff(GPLVM(1).fit_transform(arc)[:, 0])
    >>> bool((steps > 0).all() or (steps < 0).all())  # the arc is unrolled in order
    True
    """

    # The arguments with which to repeat the fit on folds.
    _search_: dict[str, Any] | None = None

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: Kernel | None = None,
        max_iter: int = 2000,
        tol: float = 5e-3,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.max_iter = max_iter
        self.tol = tol

    @threads_by_size
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find a latent point for each row of X (n, d)."""
        _checks.check_count(n_components=self.n_components, max_iter=self.max_iter)
        _checks.check_non_negative(tol=self.tol)
        kernel = self._first_kernel()
        _checks.forget_fit(self)
        X = _checks.check_inputs(self, X, reset=True, finite=True)
        # Copies agree exactly, which the likelihood would take as proof that there is no noise.
        distinct, copy_of = np.unique(X, axis=0, return_inverse=True)
        mean, spread = column_mean_and_spread(distinct)
        varies = spread > 0
        self._check_size(len(distinct), int(varies.sum()))
        scale = math.hypot(*spread) / math.sqrt(varies.sum())
        if not 1e-150 < scale < 1e150:
            raise InputError(f"X has a spread of {scale:.3g}, too extreme to square. Rescale it.")
        rows = (distinct - mean)[:, varies] / scale

        self._search_ = {"kernel": kernel, "max_iter": self.max_iter, "tol": self.tol}
        best = fit_latent(rows, self.n_components, **self._search_)
        if not best.converged:
            _checks.warn_iteration_cap("GPLVM", self.max_iter)
        self._map = LatentMap(best.kernel, best.noise_variance, best.points, rows)
        self._varies = varies
        self.embedding_ = best.points[copy_of.ravel()]
        self.mean_, self.scale_, self.kernel_ = mean, scale, best.kernel
        self.noise_variance_ = best.noise_variance * scale**2
        self.log_likelihood_ = best.log_likelihood - rows.size * math.log(scale)
        self.n_iter_ = int(best.n_iter)
        return self

    @threads_by_size
    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: ArrayLike) -> Array:
        """Return each row's most probable latent point. A training row keeps its own."""
        X = _checks.check_new_inputs(self, X)
        with np.errstate(over="ignore"):
            rows = (X - self.mean_)[:, self._varies] / self.scale_
        _check_reach(rows, self._map.rows)
        return self._map.place(rows)

    def inverse_transform(
        self, X: ArrayLike, *, return_std: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the mean row (m, d) at each latent point of X (m, n_components).

        With `return_std`, also each cell's standard deviation (m, d), noise included. The first
        such call cross-validates the noise, which takes a few times as long as `fit`.
        """
        points = check_scores(self, X)
        means, variances = self._map.predict(points)
        rows = np.tile(self.mean_, (len(points), 1))
        rows[:, self._varies] += self.scale_ * means
        if return_std:
            variances += self._extra_noise_
            return rows, np.where(self._varies, self.scale_ * np.sqrt(variances)[:, None], 0.0)
        return rows

    @cached_property
    def _extra_noise_(self) -> float:
        if self._search_ is None:
            return 0.0
        return extra_noise(self._map.rows, self._n_features_out, **self._search_)

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def _first_kernel(self) -> Kernel:
        kernel = RBF(1.0) if self.kernel is None else self.kernel
        if not isinstance(kernel, Kernel) or kernel.point_kind != "vectors":
            raise InputTypeError(f"kernel must be a Kernel of vectors, like RBF(), not {kernel!r}.")
        mean, spread = np.zeros(self.n_components), np.ones(self.n_components)
        return kernel.for_data(mean, spread, standardize=False).with_amplitude(1.0)

    def _check_size(self, n: int, d: int) -> None:
        if not d:
            raise InputError(
                "X has zero variance: it is 1 sample, or copies of it. Give rows that differ."
            )
        if self.n_components > (most := min(n - 1, d)):
            raise InputError(
                f"n_components={self.n_components} is too many for {n} distinct rows with {d} "
                f"feature(s) that vary. Use at most {most}."
            )
        check_memory(
            4 * n * (n + d),
            f"A GPLVM on {n:,} rows",
            "Fit a sample of the rows and transform the rest, or use PCA or KernelPCA.",
        )


def _check_reach(rows: Array, training_rows: Array) -> None:
    """A row far from all the others lands at the map's edge, where it would look ordinary."""
    reach = np.abs(rows).max(axis=1) / np.abs(training_rows).max()
    if reach.max() > _FAR:
        message = (
            f"Row {reach.argmax()} of X is too far from the training data for its latent point to "
            f"describe it: {reach.max():.3g} times as far from the mean as any training row. "
            "Check its units, or remove it."
        )
        if reach.max() > _FARTHEST:
            raise InputError(message)
        warn(message, DataWarning)
