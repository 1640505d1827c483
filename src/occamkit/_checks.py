"""Validation of arguments and of an estimator's data, with failures raised as occamkit's errors."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit import errors
from occamkit._arrays import (
    as_checked_array,
    as_float_array,
    as_input_errors,
    check_finite,
    check_present,
    is_dask,
    refuse_times,
    unmasked,
)
from occamkit._caller import warn
from occamkit._types import Array, ClassWeight, Indices, Seed
from occamkit.errors import InputError

# scikit-learn is imported where it is used, so that distributions and kernels load without it.


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_positive(**arguments: Any) -> None:
    """Require each named argument to be a finite number above zero."""
    for name, value in arguments.items():
        if not (_is_number(value) and value > 0):
            raise InputError(f"{name} must be a positive number, not {value!r}.")


def check_non_negative(**arguments: Any) -> None:
    """Require each named argument to be a finite number, zero or above."""
    for name, value in arguments.items():
        if not (_is_number(value) and value >= 0):
            raise InputError(f"{name} must be zero or a positive number, not {value!r}.")


def check_fraction(**arguments: Any) -> None:
    """Require each named argument to be a number from 0 to 1, such as a discount."""
    for name, value in arguments.items():
        if not (_is_number(value) and 0 <= value <= 1):
            raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")


def check_count(*, minimum: int = 1, **arguments: Any) -> None:
    """Require each named argument to be a whole number, `minimum` or above."""
    for name, value in arguments.items():
        if not (_is_number(value) and isinstance(value, Integral) and int(value) >= minimum):
            raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Require the argument `name` to be one of `choices`."""
    if np.ndim(value) or value not in choices:  # type: ignore[arg-type]
        listed = ", ".join(repr(choice) for choice in choices)
        raise InputError(f"{name} must be one of {listed}, not {value!r}.")


def check_random_state(random_state: Seed) -> np.random.Generator:
    """Return a generator for a seed, a generator, a legacy RandomState or None."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            "random_state must be None, a whole number from 0 up, or a numpy generator, "
            f"not {random_state!r}."
        ) from error


def _needs_no_conversion(data: Any, ndim: int) -> bool:
    """scikit-learn would return such an array as it is, but only after many checks."""
    is_plain = type(data) is np.ndarray and data.dtype == np.float64
    return is_plain and data.ndim == ndim and data.size > 0


def _matches_unnamed_columns(estimator: Any, X: Array) -> bool:
    fitted = vars(estimator)
    return "feature_names_in_" not in fitted and fitted.get("n_features_in_") == X.shape[1]


def check_inputs(estimator: Any, X: Any, *, reset: bool, finite: bool, **options: Any) -> Array:
    """Return X as float64, and record (`reset`) or check its width and names."""
    from sklearn.utils.validation import validate_data

    refuse_times(X, "X")
    X = unmasked(X)
    is_plain = options.keys() <= {"accept_sparse"} and _needs_no_conversion(X, ndim=2)
    if is_plain and reset and not hasattr(estimator, "feature_names_in_"):
        estimator.n_features_in_ = X.shape[1]
    elif not (is_plain and _matches_unnamed_columns(estimator, X)):
        with as_input_errors():
            X = validate_data(
                estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False, **options
            )
    if finite:
        check_finite(X, "X")
    return X


def _are_plain_labels(y: Any) -> bool:
    return type(y) is np.ndarray and y.dtype.kind in "biuU" and y.ndim == 1 and y.size > 0


def check_target(estimator: Any, y: Any, n_samples: int, dtype: type | None) -> NDArray[Any]:
    """Return y (n,), in its own type if `dtype` is None."""
    from sklearn.utils.validation import column_or_1d

    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    refuse_times(y, "y")
    if _needs_no_conversion(y, ndim=1) or (dtype is None and _are_plain_labels(y)):
        y = np.ascontiguousarray(y)
    else:
        y = as_checked_array(y, "y", ensure_2d=False, dtype=dtype)
        with as_input_errors():
            y = column_or_1d(y, warn=True)
    if len(y) != n_samples:
        raise InputError(f"X has {n_samples} rows but y has {len(y)}. Give one target a row.")
    check_present(y, "y")
    return y


def check_regression_data(
    estimator: Any, X: Any, y: Any, *, reset: bool = True, finite: bool = True, **options: Any
) -> tuple[Array, Array]:
    """Return X (n, d) and y (n,) as float64, and record X's width and names on the estimator.

    With `finite=False` the caller checks X itself, which saves a pass over large data.
    Other options go to scikit-learn's `check_array` for X.
    """
    X = check_inputs(estimator, X, reset=reset, finite=finite, **options)
    return X, check_target(estimator, y, X.shape[0], np.float64)


def check_classification_data(
    estimator: Any, X: Any, y: Any, *, reset: bool = True, finite: bool = True, **options: Any
) -> tuple[Array, NDArray[Any], Indices]:
    """Return X (n, d) as float64, the sorted classes, and each row's index into them."""
    X = check_inputs(estimator, X, reset=reset, finite=finite, **options)
    return X, *check_labels(estimator, y, X.shape[0])


def check_labels(estimator: Any, y: Any, n_samples: int) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes, and each row's index into them."""
    from sklearn.utils.multiclass import check_classification_targets

    y = check_target(estimator, y, n_samples, None)
    if _are_plain_labels(y):
        classes, codes = np.unique(y, return_inverse=True)
        # With more classes than that, scikit-learn warns that y may be a measurement.
        if 2 * len(classes) <= len(y):
            return classes, codes
    with as_input_errors():
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
    return classes, codes


def check_fitted(estimator: Any) -> None:
    """Require a successful `fit`; one that failed after validation does not count."""
    from_validation = ("n_features_in_", "feature_names_in_")
    if not any(name.endswith("_") and name not in from_validation for name in vars(estimator)):
        name = type(estimator).__name__
        raise errors.NotFittedError(f"This {name} is not fitted yet. Call fit first.")


def forget_fit(estimator: Any) -> None:
    """Drop the last fit's results, so that a fit that fails leaves none beside the new columns."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def check_new_inputs(estimator: Any, X: Any, **options: Any) -> Array:
    """Return X as float64, once it matches what the fitted estimator saw."""
    check_fitted(estimator)
    return check_inputs(estimator, X, reset=False, finite=True, **options)


def check_sample_weight(sample_weight: ArrayLike | None, n_samples: int) -> Array | None:
    """Return non-negative weights (n,), not all zero, or None when there are none."""
    if sample_weight is None:
        return None
    weights = as_float_array(sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise InputError(f"sample_weight has shape {weights.shape}, but needs ({n_samples},).")
    check_finite(weights, "sample_weight")
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative at row {weights.argmin()}.")
    if not weights.any():
        raise InputError("Every sample weight is zero. At least one must be non-zero.")
    return weights


def shares_as_rows(sample_weight: Any) -> Any:
    """Return weights that sum to one with a mean of one instead, and any others as they are.

    Such weights are shares of the table. Taken as counts they would amount to a single row, which
    any prior or penalty outweighs. They may be on Dask, and may have been rounded.
    """
    if sample_weight is None:
        return None
    weights = sample_weight if is_dask(sample_weight) else as_float_array(sample_weight)
    with np.errstate(all="ignore"):
        sums = weights.sum(), (weights > 0).sum()
    total, n_rows = (float(one.compute() if is_dask(weights) else one) for one in sums)
    return weights * (n_rows / total) if abs(total - 1) < 0.01 else sample_weight


def class_factors(class_weight: ClassWeight, classes: NDArray[Any], totals: Array) -> Array:
    """Return the factor on each class's rows, given the sum of their sample weights."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A training fold may lack a class, so an extra name is a mistake only beside a missing one.
    if unknown and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight names {unknown[0]!r}, but the classes are {labels}.")
    check_non_negative(**{f"class_weight[{k!r}]": value for k, value in class_weight.items()})
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)


def warn_iteration_cap(solver: str, max_iter: int) -> None:
    """Say that `solver` stopped at its cap before it converged."""
    warn(
        f"{solver} stopped at max_iter={max_iter} before it converged. Raise max_iter.",
        errors.ConvergenceWarning,
    )
