"""scikit-learn's nested parameters, such as `kernel__length_scale`, for immutable kernels."""

from typing import Any, Self

from occamkit.errors import InputError
from occamkit.kernels._base import Kernel

_PREFIX = "kernel__"


class KernelParametersMixin:
    """For an estimator with a `kernel` argument. It goes before `BaseEstimator` among the bases."""

    kernel: Any

    def set_params(self, **params: Any) -> Self:
        """Set arguments. `kernel__name` replaces the kernel, which others may share, by a copy."""
        kernel = params.get("kernel", self.kernel)
        nested = [name for name in params if name.startswith(_PREFIX)]
        if nested and isinstance(kernel, Kernel):
            changes = {name.removeprefix(_PREFIX): params.pop(name) for name in nested}
            params["kernel"] = kernel.with_params(**changes)
        elif nested and not hasattr(kernel, "set_params"):
            raise InputError(
                f"{nested[0]} cannot be set, because kernel={kernel!r} has no parameters. "
                "Give a kernel from occamkit.kernels, such as kernel=RBF()."
            )
        return super().set_params(**params)  # type: ignore[misc]
