"""Linear models for regression and classification."""

from occamkit.linear.bayesian_logistic import BayesianLogisticRegression
from occamkit.linear.bayesian_regression import BayesianLinearRegression
from occamkit.linear.logistic import LogisticRegression

__all__ = ["BayesianLinearRegression", "BayesianLogisticRegression", "LogisticRegression"]
