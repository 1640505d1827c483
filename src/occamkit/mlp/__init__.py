"""Multilayer perceptrons for tables, by explicit backpropagation, with error bars."""

from occamkit.mlp._classifier import MLPClassifier
from occamkit.mlp._regressor import MLPRegressor
from occamkit.mlp._sigmoid_network import SigmoidNetwork

__all__ = ["MLPClassifier", "MLPRegressor", "SigmoidNetwork"]
