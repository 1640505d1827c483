"""What the Gaussian approximations share: their result, and the gradient of their evidence."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from scipy.linalg import blas

from occamkit._estimator._kernel_inputs import Points
from occamkit._types import Array
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import Labels, coupled
from occamkit.gp.classification._sites import Sites
from occamkit.kernels import Kernel


@dataclass(frozen=True, eq=False)
class Approximation:
    """A Gaussian over the training rows' log odds, with mean `latent` = prior mean + K `dual`."""

    dual: Array
    latent: Array
    sites: Sites
    log_evidence: float
    converged: bool


class ClassEvidence(ABC):
    """An approximation to log p(y | X) as a function of the kernel.

    Each call starts from the result of the last, and takes at most `max_iter` steps.
    """

    def __init__(self, X: Points, labels: Labels, max_iter: int = 200) -> None:
        self.X, self.labels, self.max_iter = X, labels, max_iter

    @abstractmethod
    def approximate(self, gram: Gram) -> Approximation:
        """Fit the Gaussian under this prior."""

    def refined_value(self, gram: Gram, fit: Approximation) -> float:
        """Return the log evidence to report, which unlike the one that tunes needs no gradient."""
        return fit.log_evidence

    def value(self, kernel: Kernel) -> float:
        return self.approximate(Gram(kernel, self.X)).log_evidence

    def value_and_gradient(self, kernel: Kernel) -> tuple[float, Array]:
        """Return the log evidence L and its gradient for `kernel.theta`.

        2 dL/dK = a a^T - R + u a^T + a u^T, summed over the classes, with u from `_response`.
        """
        gram = Gram(kernel, self.X, differentiable=True)
        fit = self.approximate(gram)
        covariance, slope = fit.sites.training_terms(gram)
        left = fit.dual / 2 + self._response(gram, fit, covariance)
        slope = blas.dsyr2k(1.0, left, coupled(fit.dual), -1.0, slope, lower=True, overwrite_c=True)
        return fit.log_evidence, gram.pull(slope)

    def _response(self, gram: Gram, fit: Approximation, covariance: Array) -> Array | float:
        """Return how L changes through the sites; 0 where they make it stationary."""
        return 0.0
