"""Bases: functions of the states, or transformers."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError


def fitted_basis(basis: Any, states: Array) -> Any:
    """Return a basis that is ready for use. An unfitted transformer is copied, and fitted."""
    if isinstance(basis, type) or not (callable(basis) or hasattr(basis, "transform")):
        raise InputTypeError(
            "basis must be a function from states (n, d) to features (n, k), or a transformer "
            f"such as occamkit.basis.Gaussian(), not {basis!r}."
        )
    if hasattr(basis, "fit") and hasattr(basis, "get_params"):
        try:
            check_is_fitted(basis)
        except NotFittedError:
            return clone(basis).fit(states)
    return basis


def features_of(basis: Any, states: Array) -> Any:
    """Return finite features (n, k), as float64 or a CSR array."""
    given = basis.transform(states) if hasattr(basis, "transform") else basis(states)
    is_sparse = sparse.issparse(given)
    convert: Any = sparse.csr_array if is_sparse else np.ascontiguousarray
    features = convert(given, dtype=np.float64)
    if features.ndim != 2 or features.shape[0] != len(states) or not features.shape[1]:
        raise InputError(
            f"The basis returned shape {features.shape} for {len(states)} states. "
            "It must return a row of features for each."
        )
    if not np.isfinite(features.data if is_sparse else features).all():
        state = states[np.isfinite(features.sum(axis=1)).argmin()].tolist()
        raise InputError(f"The basis is NaN or infinite in the state {state}. Make it finite.")
    return features
