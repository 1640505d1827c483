from ._regressor import GPRegressor
from ._sparse_regressor import SparseGPRegressor
from .classification import GPClassifier

__all__ = ["GPClassifier", "GPRegressor", "SparseGPRegressor"]
