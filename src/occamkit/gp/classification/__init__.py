"""Gaussian process classification.

With k classes a row has m = k - 1 latent values: the log odds of classes 1 to m against class 0.
"""

from occamkit.gp.classification._classifier import GPClassifier

__all__ = ["GPClassifier"]
