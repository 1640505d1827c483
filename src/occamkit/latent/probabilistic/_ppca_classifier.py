"""A generative classifier with one probabilistic PCA for each class."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._caller import warn
from occamkit._checks import check_classification_data, warn_iteration_cap
from occamkit._classifier import LogProbabilityClassifier
from occamkit._estimator._fitting import threads_by_size
from occamkit._types import Array, Seed
from occamkit.errors import DataWarning
from occamkit.latent.probabilistic._base import SubspaceDensity, usable_dimension, warn_if_noiseless
from occamkit.latent.probabilistic._cells import refuse_infinity, standardize
from occamkit.latent.probabilistic._em import cell_errors, maximize_likelihood
from occamkit.latent.probabilistic._subspace import Subspace


class PPCAClassifier(LogProbabilityClassifier, SubspaceDensity):
    """Bayes' rule over one `ProbabilisticPCA` for each class. NaN marks a missing cell.

    `score_samples`, `impute` and `sample` use the mixture of the classes.

    Parameters
    ----------
    n_components : the latent dimension q of each class. A class of m rows uses at most m - 2.
    max_iter, tol : with missing cells, EM stops when an iteration gains at most `tol` nats a row.
    random_state : seeds `sample`. The fit is deterministic.

    Attributes
    ----------
    classes_, class_prior_ : (k,) the labels, and their shares of the training rows.
    means_ : (k, d). loadings_ : (k, d, q). noise_variance_ : (k,). n_iter_ : (k,).

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.latent import PPCAClassifier
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> X[40:] += 10
    >>> model = PPCAClassifier(1).fit(X, ["low"] * 40 + ["high"] * 20)
    >>> model.predict([[10.0, np.nan, 10.0]]).tolist()
    ['high']
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_settings()
        X, classes, codes = check_classification_data(self, X, y, finite=False)
        refuse_infinity(X)
        q = usable_dimension(self.n_components, X.shape[1])
        # Two rows usually settle it.
        if not (np.abs(X[0] - X[-1]) > 0).any() and (np.fmax.reduce(X) == np.fmin.reduce(X)).all():
            message = "No column of X varies, so the probabilities are the classes' shares."
            warn(message, DataWarning)
            point = Subspace(np.fmax.reduce(X), np.empty((X.shape[1], 0)), 1.0)
            fits = [(point, np.ones(X.shape[1]), 0)] * len(classes)
        else:
            labels = enumerate(classes.tolist())
            fits = [
                self._fit_class(X[codes == c], q, f"class {label!r} of X") for c, label in labels
            ]
        parts = [model.padded(self.n_components) for model, *_ in fits]

        self.classes_ = classes
        self.class_prior_ = np.bincount(codes) / len(codes)
        self.means_ = np.array([part.mean for part in parts])
        self.loadings_ = np.array([part.loadings for part in parts])
        self.noise_variance_ = np.array([part.noise for part in parts])
        self.n_iter_ = np.array([n_iter for *_, n_iter in fits])
        self._cell_errors_ = np.array([errors for _, errors, _ in fits])
        return self

    def _fit_class(self, X: Array, q: int, name: str) -> tuple[Subspace, Array, int]:
        cells, center, scale = standardize(X, name, condense=True)
        # m - 1 components pass through all m rows, and leave no noise.
        fit = maximize_likelihood(cells, min(q, cells.n_rows - 2), self.max_iter, self.tol)
        if not fit.converged:
            warn_iteration_cap(f"EM for {name}", self.max_iter)
        warn_if_noiseless(fit.model, name)
        return (
            fit.model.in_units(center, scale),
            scale**2 * cell_errors(fit.model, cells),
            len(fit.path),
        )

    def _parts(self) -> tuple[Sequence[Subspace], Array]:
        fields = zip(self.means_, self.loadings_, self.noise_variance_, strict=True)
        return [Subspace(*part) for part in fields], self.class_prior_

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the log probability (n, k) of each class, given each row's observed cells."""
        log_joint = self._log_joint(X)
        log_joint -= log_joint.max(axis=1, keepdims=True)
        return log_joint - np.log(np.exp(log_joint).sum(axis=1, keepdims=True))
