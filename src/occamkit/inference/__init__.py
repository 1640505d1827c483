"""What the model families share: Moments, likelihoods, Laplace and the GP evidence."""

from occamkit.inference.laplace import Mode, NewtonProblem, find_mode
from occamkit.inference.likelihoods import BernoulliLogit, Likelihood, Softmax, class_likelihood
from occamkit.inference.moments import Moments
from occamkit.inference.weight_space import WeightSpace

__all__ = [
    "BernoulliLogit",
    "Likelihood",
    "Mode",
    "Moments",
    "NewtonProblem",
    "Softmax",
    "WeightSpace",
    "class_likelihood",
    "find_mode",
]
