"""The rows given to models. X is passed on as it came, so dataframes keep their names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from occamkit._arrays import as_input_errors, unmasked
from occamkit._checks import check_target


def as_table(X: Any) -> Any:
    """Return X in a form that has a shape, and whose rows can be selected."""
    X = unmasked(X)
    if sparse.issparse(X):
        return X.tocsr()
    if hasattr(X, "columns") or hasattr(X, "iloc") or isinstance(X, np.ndarray):
        return X
    with as_input_errors():
        return np.atleast_1d(np.asarray(X))


def take_rows(X: Any, rows: NDArray[Any]) -> Any:
    """Return these rows of a table, by position."""
    return X.take(rows) if hasattr(X, "take") and not isinstance(X, np.ndarray) else X[rows]


def check_outcomes(model: Any, X: Any, y: Any, *, classify: bool) -> NDArray[Any]:
    """Return one label, or one finite number, for each row of the table X."""
    outcomes = check_target(model, y, X.shape[0], None if classify else np.float64)
    if classify:
        with as_input_errors():
            check_classification_targets(outcomes)
    return outcomes
