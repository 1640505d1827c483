"""Classification by least squares on one-of-k targets."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._estimator._overflow import refuses_overflow
from occamkit._linalg import matmul, reciprocal
from occamkit._types import Array
from occamkit.linear.discriminants._class_geometry import (
    ClassGeometry,
    centered_product,
    stacked_roots,
)
from occamkit.linear.discriminants._class_moments import ClassMoments
from occamkit.linear.discriminants._score_classifier import ScoreClassifier
from occamkit.linear.discriminants._summary_classifier import Summarizer, SummaryClassifier
from occamkit.linear.regression._ridge_solution import solve_ridge


class LeastSquaresClassifier(ScoreClassifier, SummaryClassifier):
    """Regress each class's indicator on the inputs, and predict the class of the largest output.

    The outputs sum to one but may leave [0, 1], so there are no probabilities. Where the rows do
    not determine the weights, they are the smallest in units of each column's spread.

    Attributes
    ----------
    coef_, intercept_ : (k, d) and (k,). For two classes, (1, d) and (1,): the second output less
        the first.
    center_, center_scores_ : the mean of the rows, and the outputs there. Predictions start from
        these, which keeps their digits when the columns have large offsets.

    Examples
    --------
    >>> from occamkit.linear import LeastSquaresClassifier
    >>> X, y = [[1.0], [2.5], [3.5], [3.0], [4.5], [6.0]], ["fail"] * 3 + ["pass"] * 3
    >>> LeastSquaresClassifier().fit(X, y).predict([[2.0], [5.0]]).tolist()
    ['fail', 'pass']
    """

    def _summarizer(self) -> Summarizer:
        return ClassMoments.from_data

    def _fit_summary(self, summary: ClassMoments) -> None:
        center, scale, offsets, root = stacked_roots(summary)
        shares, d = summary.weights / summary.weights.sum(), len(scale)
        if (solved := solve_ridge(root[:, :d], root[:, d:], 0.0)) is not None:
            weights = solved[0]
        else:
            geometry = ClassGeometry.from_moments(summary, principal=True)
            # The coordinates are uncorrelated, so each weight is a covariance over a variance.
            covariances = shares[:, None] * (geometry.means - shares @ geometry.means)
            weights = matmul(covariances / geometry.spreads**2, geometry.basis.T)
        scores = shares - weights @ (shares @ offsets)
        if len(shares) == 2:
            weights, scores = np.diff(weights, axis=0), np.diff(scores)
        self.coef_ = weights * reciprocal(scale)
        self.intercept_ = scores - self.coef_ @ center
        self.center_, self.center_scores_ = center, scores

    @refuses_overflow
    def decision_function(self, X: ArrayLike) -> Array:
        """Return the outputs (n, k), or for two classes the second less the first, shape (n,)."""
        scores = centered_product(self._check_new(X), self.center_, self.coef_.T)
        scores += self.center_scores_
        return scores[:, 0] if scores.shape[1] == 1 else scores
