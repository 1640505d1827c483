"""What the smoothers that take a kernel share."""

from typing import Any

from sklearn.base import BaseEstimator

from occamkit._estimator._kernel_inputs import with_kernel_tags
from occamkit.kernels._parameters import KernelParametersMixin


class KernelEstimator(KernelParametersMixin, BaseEstimator):
    """An estimator with a `kernel` argument."""

    def __sklearn_tags__(self) -> Any:
        return with_kernel_tags(super().__sklearn_tags__(), self.kernel)
