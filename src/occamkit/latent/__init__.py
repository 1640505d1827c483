"""Latent-variable models: a few hidden coordinates that explain many columns."""

from occamkit.latent._bayesian_pca import BayesianPCA
from occamkit.latent._evidence_em import RelevantLoadings, bayesian_pca_em
from occamkit.latent._gplvm import GPLVM
from occamkit.latent._k_means import KMeans
from occamkit.latent._kernel_pca import KernelPCA
from occamkit.latent._mixture_ppca import MixturePPCA
from occamkit.latent._pca import PCA
from occamkit.latent._power_method import power_eigenpairs
from occamkit.latent._ppca_classifier import PPCAClassifier
from occamkit.latent._probabilistic_pca import ProbabilisticPCA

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
