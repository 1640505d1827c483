"""Relevance vector machines: kernel models that the evidence makes sparse."""

from occamkit.rvm._classifier import RVMClassifier
from occamkit.rvm._regressor import RVMRegressor

__all__ = ["RVMClassifier", "RVMRegressor"]
