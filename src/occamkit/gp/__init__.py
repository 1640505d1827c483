"""Gaussian processes."""

from occamkit.gp._regressor import GPRegressor
from occamkit.gp._sparse_regressor import SparseGPRegressor
from occamkit.gp.classification import GPClassifier

__all__ = ["GPClassifier", "GPRegressor", "SparseGPRegressor"]
