"""Methods that keep their training rows, and tune themselves by leave-one-out."""

from occamkit.smoothing._fisher import KernelFisher
from occamkit.smoothing._nadaraya_watson import NadarayaWatson
from occamkit.smoothing._neighbors import NeighborsClassifier, NeighborsDensity
from occamkit.smoothing._parzen import ParzenClassifier, ParzenDensity
from occamkit.smoothing._ridge import KernelRidge

__all__ = [
    "KernelFisher",
    "KernelRidge",
    "NadarayaWatson",
    "NeighborsClassifier",
    "NeighborsDensity",
    "ParzenClassifier",
    "ParzenDensity",
]
