"""Learning from a fixed log, by least squares."""

from occamkit.rl.batch._binary_search import BinaryActionSearch
from occamkit.rl.batch._default_basis import StateTable, basis_and_ridge
from occamkit.rl.batch._features import features_of, fitted_basis
from occamkit.rl.batch._fixed_point import lstd_weights
from occamkit.rl.batch._lspi import LSPI
from occamkit.rl.batch._lstd import LSTD, LSTDQ

__all__ = [
    "LSPI",
    "LSTD",
    "LSTDQ",
    "BinaryActionSearch",
    "StateTable",
    "basis_and_ridge",
    "features_of",
    "fitted_basis",
    "lstd_weights",
]
