"""What every basis shares: validation, the memory check, work in blocks, and feature names."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from occamkit._checks import check_fitted, check_inputs, check_new_inputs, forget_fit
from occamkit._estimator._fitting import threads_by_size
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import InputError, NumericalError

# Blocks of this many features bound the temporaries, so the design is the only large array.
_BLOCK_DOUBLES = 2**14
# One more feature than this could not be indexed, and its count might not fit in a float.
_MAX_FEATURES = 2**63


class Basis(TransformerMixin, BaseEstimator, ABC):
    """A transformer from inputs (n, d) to a design (n, n_features_out_)."""

    n_features_in_: int

    @threads_by_size
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Place the basis functions. y is ignored."""
        forget_fit(self)
        self.n_features_out_ = self._place(check_inputs(self, X, reset=True, finite=True))
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the design (n, n_features_out_)."""
        X = check_new_inputs(self, X)
        self._check_size(len(X), self.n_features_out_)
        design = np.empty((len(X), self.n_features_out_))
        size = max(16, _BLOCK_DOUBLES // self.n_features_out_)
        for start in range(0, len(X), size):
            with np.errstate(over="ignore", under="ignore", invalid="ignore"):
                block = self._evaluate(X[start : start + size])
            if not np.isfinite(block).all():
                row, feature = np.argwhere(~np.isfinite(block))[0]
                raise NumericalError(
                    f"The feature {self.get_feature_names_out()[feature]} overflows at row "
                    f"{start + row}. Check that row, or rescale the inputs."
                )
            design[start : start + size] = block
        return design

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return a name for each column of the design."""
        check_fitted(self)
        seen = getattr(self, "feature_names_in_", None)
        if input_features is None:
            names = [f"x{i}" for i in range(self.n_features_in_)] if seen is None else list(seen)
        else:
            names = list(np.atleast_1d(np.asarray(input_features, dtype=object)))
        if seen is not None and names != list(seen):
            raise InputError("input_features is not equal to feature_names_in_. Leave it out.")
        if len(names) != self.n_features_in_:
            raise InputError(
                "input_features should have length equal to the number of features "
                f"({self.n_features_in_}), not {len(names)}."
            )
        return np.array(self._names([str(name) for name in names]), dtype=object)

    def _check_size(self, n_rows: int, n_features: int) -> None:
        n_features = min(n_features, _MAX_FEATURES)
        check_memory(
            float(n_rows) * n_features,
            f"{type(self).__name__}'s design of {n_rows:,} rows by {n_features:,} features",
            "Ask for fewer basis functions, transform a block of rows at a time for partial_fit, "
            "or use a kernel with gp.GPRegressor.",
        )

    @abstractmethod
    def _place(self, X: Array) -> int:
        """Check the arguments, set the fitted attributes, and return the number of features."""

    @abstractmethod
    def _evaluate(self, X: Array) -> Array:
        """Return the design for a block of rows."""

    @abstractmethod
    def _names(self, inputs: list[str]) -> list[str]: ...
