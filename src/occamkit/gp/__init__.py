"""Gaussian processes."""

from occamkit.gp._regressor import GPRegressor
from occamkit.gp._sparse_regressor import SparseGPRegressor

__all__ = ["GPRegressor", "SparseGPRegressor"]
