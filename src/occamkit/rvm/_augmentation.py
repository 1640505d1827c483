"""Error bars that grow, not shrink, away from the data.

An RVM's uncertainty comes from its few basis functions, so it vanishes where they do. Augmentation
gives each new point x one more, k(., x), whose weight has prior variance v. That adds

    e^2 / (1 / v + s)

to the variance at x. Here s is the sparsity of the new function: the precision with which the
training rows pin its weight down. e is what the other functions leave unexplained of its value at
x. Among the rows s is large, and the term small. Far from them s is 0 and e is k(x, x).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.rvm._design import blocks
from occamkit.rvm._posterior import RelevancePosterior, stored_points


@dataclass(frozen=True, eq=False)
class Augmentation:
    """What the added variance needs to know about the n training rows.

    points : all the training points.
    bases : (b,) the posterior's basis functions that have a weight.
    orthogonal, triangular : (n, b) and (b, b), from QR of [basis; sqrt(prior / row_precision)].
    row_precision : how much one row says about the latent value there.
    weight_variance : v.
    own_value : k(x, x), where the kernel cannot compute it for new points; otherwise None.
    """

    points: Points
    bases: Indices
    orthogonal: Array
    triangular: Array
    row_precision: float
    weight_variance: float
    own_value: float | None

    @classmethod
    def of(
        cls,
        posterior: RelevancePosterior,
        X: Points,
        precision: Array,
        row_precision: float,
        loadings: Array,
    ) -> "Augmentation | None":
        """Return the augmentation, or None where it adds nothing or cannot be computed.

        `precision` (m,) is the weights' prior, and `loadings` (k, l) turns scores to latent values.
        v is such that, far away, the added variance is the mean square over the training rows of
        what has faded there: the latent value without its bias.
        """
        kernel, own_value = posterior.kernel, None
        diagonal = kernel.diagonal(X)
        if kernel.point_kind == "precomputed":
            own_value = float(diagonal.mean())
            if not np.allclose(diagonal, own_value, rtol=1e-5, atol=0):
                return None
        if not len(posterior.vectors) or not diagonal.any():
            return None
        basis = posterior.basis(X)
        faded = matmul(basis[:, :-1], posterior.coefficients()[:-1])
        # Measured in scores, so that it does not matter which class the log odds refer to.
        in_scores = faded * np.linalg.solve(loadings.T @ loadings, faded.T).T
        variance = np.mean(in_scores) / np.mean(diagonal**2)

        bases = np.unique(posterior.bases)
        weakest = np.array([precision[posterior.bases == base].min() for base in bases])
        stacked = np.vstack([basis[:, bases], np.diag(np.sqrt(weakest / row_precision))])
        orthogonal, triangular = qr(stacked, mode="economic")
        points = stored_points(kernel, X, np.arange(len(X)))
        orthogonal = np.asfortranarray(orthogonal[: len(X)])
        return cls(points, bases, orthogonal, triangular, row_precision, float(variance), own_value)

    def variance(self, posterior: RelevancePosterior, X: Points) -> Array:
        """Return the variance (n,) to add to each score."""
        kernel, added = posterior.kernel, np.empty(len(X))
        for part in blocks(len(X), len(self.points)):
            new = kernel.forward(X[part], self.points)[0]
            shared = matmul(new, self.orthogonal)
            basis = posterior.basis(X[part])[:, self.bases]
            whitened = solve_triangular(self.triangular, basis.T, trans="T", check_finite=False).T
            own = kernel.diagonal(X[part]) if self.own_value is None else self.own_value
            unexplained = own - np.einsum("nb,nb->n", whitened, shared)
            rest = np.einsum("nt,nt->n", new, new) - np.einsum("nb,nb->n", shared, shared)
            sparsity = self.row_precision * np.maximum(rest, 0.0)
            added[part] = unexplained**2 / (1 + self.weight_variance * sparsity)
        return self.weight_variance * added
