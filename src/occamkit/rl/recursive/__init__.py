"""Learning which algorithm to run at each call of a recursive computation."""

from occamkit.rl.recursive._problem import Outcome, RecursiveProblem, State, Steps
from occamkit.rl.recursive._selector import AlgorithmSelector

__all__ = ["AlgorithmSelector", "Outcome", "RecursiveProblem", "State", "Steps"]
