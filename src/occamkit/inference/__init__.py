"""What the model families share: Moments, likelihoods, Laplace and the GP evidence."""

from occamkit.inference._density_laplace import LaplaceApproximation, laplace_approximation
from occamkit.inference._lagrange import ConstrainedOptimum, constrained_optimum
from occamkit.inference._laplace import Mode, NewtonProblem, find_mode
from occamkit.inference._likelihoods import BernoulliLogit, Likelihood, Softmax
from occamkit.inference._moments import Moments
from occamkit.inference._weight_space import WeightSpace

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
