"""Gaussian processes."""

from occamkit.gp._regressor import GPRegressor

__all__ = ["GPRegressor"]
