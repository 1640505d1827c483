from ._generalized import GeneralizedLinearModel, OrdinalRegression
from .bayesian._ard import ARDRegression
from .bayesian._gaussian_prior import (
    LogisticUpdate,
    RegressionUpdate,
    update_logistic,
    update_regression,
)
from .bayesian._reestimation import Reestimation, reestimate_logistic, reestimate_regression
from .bayesian._regression import BayesianLinearRegression
from .discriminants._fisher import FisherDiscriminant
from .discriminants._gaussian import GaussianDiscriminant
from .discriminants._least_squares import LeastSquaresClassifier
from .discriminants._naive_bayes import NaiveBayes
from .discriminants._separation import fisher_criterion, mean_difference_direction
from .logistic._bayesian import BayesianLogisticRegression
from .logistic._regression import LogisticRegression
from .online._lms import LMSRegressor
from .online._perceptron import Perceptron
from .penalized._bridge import BridgeRegression
from .penalized._lasso import Lasso
from .regression._least_squares import LeastSquares
from .regression._ridge import Ridge

__all__ = [
    "ARDRegression",
    "BayesianLinearRegression",
    "BayesianLogisticRegression",
    "BridgeRegression",
    "FisherDiscriminant",
    "GaussianDiscriminant",
    "GeneralizedLinearModel",
    "LMSRegressor",
    "Lasso",
    "LeastSquares",
    "LeastSquaresClassifier",
    "LogisticRegression",
    "LogisticUpdate",
    "NaiveBayes",
    "OrdinalRegression",
    "Perceptron",
    "Reestimation",
    "RegressionUpdate",
    "Ridge",
    "fisher_criterion",
    "mean_difference_direction",
    "reestimate_logistic",
    "reestimate_regression",
    "update_logistic",
    "update_regression",
]
