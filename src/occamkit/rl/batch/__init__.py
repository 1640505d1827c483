"""Learning from a fixed log, by least squares."""

from occamkit.rl.batch._features import features_of, fitted_basis
from occamkit.rl.batch._fixed_point import lstd_weights
from occamkit.rl.batch._lspi import LSPI

__all__ = ["LSPI", "features_of", "fitted_basis", "lstd_weights"]
