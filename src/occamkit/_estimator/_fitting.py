"""What surrounds every estimator's `fit`: its threads, and the meaning of its sample weights."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from occamkit._checks import shares_as_rows
from occamkit._cores import one_thread_if

Method = TypeVar("Method", bound=Callable[..., Any])

# A few milliseconds of one core: no more than a thread waits for its turn on a busy machine.
_SMALL_FLOPS = 2e8


def _is_small(estimator: Any, X: Any) -> bool:
    """Judge by the largest product that the fit may form: a Gram matrix of rows or of columns."""
    if isinstance(X, list | tuple):
        n, d = len(X), len(X[0]) if X and isinstance(X[0], list | tuple) else 1
    else:
        n, d, *_ = *tuple(getattr(X, "shape", ())), 1, 1
    # A Dask collection may not know its length.
    if not isinstance(n, int):
        return False
    flops = n * n * (n + d) if hasattr(estimator, "kernel") else n * d * min(n, d)
    return flops <= _SMALL_FLOPS


def threads_by_size(fit: Method) -> Method:
    """Run a small fit on one thread, so that it does not stall when the machine is busy."""

    @wraps(fit)
    def sized(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        with one_thread_if(_is_small(self, X)):
            return fit(self, X, *args, **options)

    return cast(Method, sized)


def weighted_fit(fit: Method) -> Method:
    """As `threads_by_size`, and take sample weights that sum to one for shares of the rows."""
    place = list(inspect.signature(fit).parameters).index("sample_weight") - 1

    @wraps(fit)
    def weighted(self: Any, *args: Any, **options: Any) -> Any:
        if len(args) > place:
            args = (*args[:place], shares_as_rows(args[place]), *args[place + 1 :])
        elif "sample_weight" in options:
            options["sample_weight"] = shares_as_rows(options["sample_weight"])
        return fit(self, *args, **options)

    return threads_by_size(cast(Method, weighted))
