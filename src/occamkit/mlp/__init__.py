"""Multilayer perceptrons for tables, by explicit backpropagation, with error bars."""

from occamkit.mlp.classifier import MLPClassifier
from occamkit.mlp.regressor import MLPRegressor
from occamkit.mlp.sigmoid_network import SigmoidNetwork

__all__ = ["MLPClassifier", "MLPRegressor", "SigmoidNetwork"]
