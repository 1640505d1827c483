from ._k_means import KMeans
from .gplvm._gplvm import GPLVM
from .kernel_pca._kernel_pca import KernelPCA
from .pca._evidence_em import RelevantLoadings, bayesian_pca_em
from .pca._pca import PCA
from .pca._power_method import power_eigenpairs
from .probabilistic._bayesian_pca import BayesianPCA
from .probabilistic._mixture_ppca import MixturePPCA
from .probabilistic._ppca_classifier import PPCAClassifier
from .probabilistic._probabilistic_pca import ProbabilisticPCA

__all__ = [
    "GPLVM",
    "PCA",
    "BayesianPCA",
    "KMeans",
    "KernelPCA",
    "MixturePPCA",
    "PPCAClassifier",
    "ProbabilisticPCA",
    "RelevantLoadings",
    "bayesian_pca_em",
    "power_eigenpairs",
]
