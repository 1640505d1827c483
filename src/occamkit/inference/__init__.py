"""What the model families share: Moments, likelihoods, Laplace and the GP evidence."""

from occamkit.inference.density_laplace import LaplaceApproximation, laplace_approximation
from occamkit.inference.lagrange import ConstrainedOptimum, constrained_optimum
from occamkit.inference.laplace import Mode, NewtonProblem, find_mode
from occamkit.inference.likelihoods import BernoulliLogit, Likelihood, Softmax
from occamkit.inference.moments import Moments
from occamkit.inference.weight_space import WeightSpace

__all__ = [
    "BernoulliLogit",
    "ConstrainedOptimum",
    "LaplaceApproximation",
    "Likelihood",
    "Mode",
    "Moments",
    "NewtonProblem",
    "Softmax",
    "WeightSpace",
    "constrained_optimum",
    "find_mode",
    "laplace_approximation",
]
