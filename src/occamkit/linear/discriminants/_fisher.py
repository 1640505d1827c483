"""Fisher's discriminant: the projection that best separates the classes."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from occamkit._checks import check_count
from occamkit._estimator._overflow import refuses_overflow
from occamkit._linalg import matmul, reciprocal
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.linear.discriminants._class_densities import ClassGaussians, fit_gaussians
from occamkit.linear.discriminants._class_geometry import centered_product, principal_axes
from occamkit.linear.discriminants._class_moments import ClassMoments
from occamkit.linear.discriminants._gaussian import GaussianClassifier
from occamkit.linear.discriminants._generative import Priors
from occamkit.linear.discriminants._shrinkage import Shrinkage, check_shrinkage
from occamkit.linear.discriminants._summary_classifier import Summarizer

# Class means closer than this many standard deviations differ only by rounding.
_NEGLIGIBLE_GAP = 1e-9


class FisherDiscriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GaussianClassifier):
    """Project the rows onto the directions that best separate the classes.

    These maximise the variance between classes relative to the variance within them. `predict`
    uses all the directions, and so equals that of `GaussianDiscriminant("shared")`.

    Parameters
    ----------
    n_components : how many columns `transform` returns. None gives all min(classes - 1, d).
    shrinkage : how far to shrink the covariance within classes, as in `GaussianDiscriminant`.
    priors : the class probabilities, as a dict or in sorted order of the labels. None uses the
        classes' shares of the rows. They also weight the class means.

    Attributes
    ----------
    scalings_ : (d, n_components) the directions, of unit variance within classes and signed so
        that the first class falls below the centre. One that separates nothing is all zeros.
    eigenvalues_ : (n_components,) Fisher's criterion along each direction.
    explained_variance_ratio_ : (n_components,) their shares of the sum over all directions.

    Examples
    --------
    >>> from occamkit.linear import FisherDiscriminant
    >>> X, y = [[1.0], [2.5], [3.5], [3.0], [4.5], [6.0]], ["fail"] * 3 + ["pass"] * 3
    >>> FisherDiscriminant().fit(X, y).transform([[1.0], [6.0]]).round(1).tolist()
    [[-2.1], [2.3]]
    """

    def __init__(
        self, n_components: int | None = None, *, shrinkage: Shrinkage = None, priors: Priors = None
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.priors = priors

    def _check_arguments(self) -> None:
        check_shrinkage(self.shrinkage)
        if self.n_components is not None:
            check_count(n_components=self.n_components)

    def _summarizer(self) -> Summarizer:
        return ClassMoments.from_data

    def _check_summary(self, summary: ClassMoments) -> None:
        if (self.n_components or 0) > self._n_directions(summary):
            raise InputError(
                f"n_components={self.n_components}, but {len(summary.classes)} classes in "
                f"{self.n_features_in_} columns allow at most {self._n_directions(summary)}. "
                "Lower it."
            )

    def _n_directions(self, summary: ClassMoments) -> int:
        return min(len(summary.classes) - 1, self.n_features_in_)

    def _fit_densities(self, summary: ClassMoments, class_prior: Array) -> tuple[float, int]:
        gaussians, log_likelihood = fit_gaussians(summary, self.shrinkage, shared=True)
        width = self.n_components or self._n_directions(summary)
        scalings, eigenvalues = _fisher_directions(gaussians, class_prior, width)
        self.gaussians_ = gaussians
        self.scalings_, self.eigenvalues_ = scalings[:, :width], eigenvalues[:width]
        self.explained_variance_ratio_ = self.eigenvalues_ * reciprocal(
            eigenvalues.sum(keepdims=True)
        )
        return log_likelihood, gaussians.n_parameters(int(np.count_nonzero(summary.weights)))

    @refuses_overflow
    def transform(self, X: ArrayLike) -> Array:
        """Return the projection (n, n_components), zero at the prior's mean of the class means."""
        projected = centered_product(self._check_new(X), self.gaussians_.center, self.scalings_)
        gaussians = self.gaussians_
        assert gaussians.basis is not None
        origin = gaussians.scale * (gaussians.basis @ (self.class_prior_ @ gaussians.means))
        return projected - origin @ self.scalings_

    @property
    def _n_features_out(self) -> int:
        return self.scalings_.shape[1]


def _fisher_directions(
    gaussians: ClassGaussians, class_prior: Array, width: int
) -> tuple[Array, Array]:
    """Solve S_B w = eigenvalue S_W w, largest first, with zeros up to at least `width` solutions.

    Where S_W is the identity, the solutions are the principal axes of the class means.
    """
    whitener = gaussians.whitener()
    means = matmul(gaussians.means - class_prior @ gaussians.means, whitener)
    gaps, axes = principal_axes(np.sqrt(class_prior)[:, None] * means)
    real = gaps > _NEGLIGIBLE_GAP * max(1.0, gaps.max(initial=0.0))
    gaps, axes = gaps[real], axes[:, real]
    positions = means @ axes
    first_off_center = (np.abs(positions) > 1e-6 * gaps).argmax(axis=0)
    axes = axes * -np.sign(positions[first_off_center, np.arange(len(gaps))])
    padding = (0, max(width - len(gaps), 0))
    scalings = gaussians.to_inputs(matmul(whitener, axes))
    return np.pad(scalings, ((0, 0), padding)), np.pad(gaps**2, padding)
