"""Planning with a known model: finite Markov decision processes and their exact solution."""

from occamkit.rl.planning._evaluate import evaluate_policy
from occamkit.rl.planning._model import FiniteMDP
from occamkit.rl.planning._plans import execute_plan
from occamkit.rl.planning._sampling import MDPSimulator
from occamkit.rl.planning._solution import PolicyValues, Solution
from occamkit.rl.planning._solve import METHODS, solve

__all__ = [
    "METHODS",
    "FiniteMDP",
    "MDPSimulator",
    "PolicyValues",
    "Solution",
    "evaluate_policy",
    "execute_plan",
    "solve",
]
