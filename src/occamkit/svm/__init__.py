"""Support vector machines, with scikit-learn's arguments and attributes."""

from occamkit.svm._classifiers import SVC, NuSVC
from occamkit.svm._regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR"]
