"""Comparing and combining models."""

from occamkit.selection._averaging import AveragingClassifier, AveragingRegressor
from occamkit.selection._bias_variance import (
    BiasVariance,
    BootstrapBiasVariance,
    bias_variance,
    bootstrap_bias_variance,
)
from occamkit.selection._bootstrap import BootstrapParameters, bootstrap_parameters
from occamkit.selection._compare import compare
from occamkit.selection._comparison import Comparison, ModelScore
from occamkit.selection._criteria import bic, log_evidence, model_probabilities
from occamkit.selection._stacking import stacking_weights

__all__ = [
    "AveragingClassifier",
    "AveragingRegressor",
    "BiasVariance",
    "BootstrapBiasVariance",
    "BootstrapParameters",
    "Comparison",
    "ModelScore",
    "bias_variance",
    "bic",
    "bootstrap_bias_variance",
    "bootstrap_parameters",
    "compare",
    "log_evidence",
    "model_probabilities",
    "stacking_weights",
]
