from ._fisher import KernelFisher
from ._nadaraya_watson import NadarayaWatson
from ._neighbors import NeighborsClassifier, NeighborsDensity
from ._parzen import ParzenClassifier, ParzenDensity
from ._ridge import KernelRidge

__all__ = [
    "KernelFisher",
    "KernelRidge",
    "NadarayaWatson",
    "NeighborsClassifier",
    "NeighborsDensity",
    "ParzenClassifier",
    "ParzenDensity",
]
