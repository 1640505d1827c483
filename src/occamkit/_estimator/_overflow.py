"""Refusal of new rows so far out that their predictions overflow."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from occamkit._types import Array
from occamkit.errors import NumericalError

Function = TypeVar("Function", bound=Callable[..., Any])


def check_no_overflow(*results: Array, first_row: int = 0) -> None:
    """Require results (n, ...) for the rows of X from `first_row` on to be finite."""
    for values in results:
        if not (finite := np.isfinite(values)).all():
            raise NumericalError(
                f"Row {first_row + np.argwhere(~finite)[0, 0]} of X is too far from the training "
                "rows for double precision. Check its values and units."
            )


def refuses_overflow(predict: Function) -> Function:
    """Apply `check_no_overflow` to the array, or the tuple of arrays, that `predict` returns."""

    @wraps(predict)
    def checked(*args: Any, **kwargs: Any) -> Any:
        with np.errstate(over="ignore", invalid="ignore"):
            result = predict(*args, **kwargs)
        check_no_overflow(*(result if isinstance(result, tuple) else (result,)))
        return result

    return cast(Function, checked)
