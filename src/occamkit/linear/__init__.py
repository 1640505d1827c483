"""Linear models for regression and classification."""

from occamkit.linear.ard import ARDRegression
from occamkit.linear.bayesian_logistic import BayesianLogisticRegression
from occamkit.linear.bayesian_regression import BayesianLinearRegression
from occamkit.linear.bridge import BridgeRegression
from occamkit.linear.fisher import FisherDiscriminant
from occamkit.linear.gaussian_discriminant import GaussianDiscriminant
from occamkit.linear.lasso import Lasso
from occamkit.linear.least_squares import LeastSquares
from occamkit.linear.least_squares_classifier import LeastSquaresClassifier
from occamkit.linear.lms import LMSRegressor
from occamkit.linear.logistic import LogisticRegression
from occamkit.linear.naive_bayes import NaiveBayes
from occamkit.linear.perceptron import Perceptron
from occamkit.linear.ridge import Ridge

__all__ = [
    "ARDRegression",
    "BayesianLinearRegression",
    "BayesianLogisticRegression",
    "BridgeRegression",
    "FisherDiscriminant",
    "GaussianDiscriminant",
    "LMSRegressor",
    "Lasso",
    "LeastSquares",
    "LeastSquaresClassifier",
    "LogisticRegression",
    "NaiveBayes",
    "Perceptron",
    "Ridge",
]
