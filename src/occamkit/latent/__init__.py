"""Latent-variable models: a few hidden coordinates that explain many columns."""

from occamkit.latent._k_means import KMeans
from occamkit.latent.gplvm._gplvm import GPLVM
from occamkit.latent.kernel_pca._kernel_pca import KernelPCA
from occamkit.latent.pca._evidence_em import RelevantLoadings, bayesian_pca_em
from occamkit.latent.pca._pca import PCA
from occamkit.latent.pca._power_method import power_eigenpairs
from occamkit.latent.probabilistic._bayesian_pca import BayesianPCA
from occamkit.latent.probabilistic._mixture_ppca import MixturePPCA
from occamkit.latent.probabilistic._ppca_classifier import PPCAClassifier
from occamkit.latent.probabilistic._probabilistic_pca import ProbabilisticPCA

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
