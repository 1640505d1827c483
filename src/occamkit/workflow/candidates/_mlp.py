"""A neural network, for tables with more rows than the Gaussian processes take."""

from collections.abc import Iterator

from occamkit import mlp
from occamkit.workflow.candidates._candidate import Candidate, Problem, fitting


def candidates(problem: Problem) -> Iterator[Candidate]:
    n, network = len(problem.y), mlp.MLPClassifier if problem.n_classes else mlp.MLPRegressor
    fit, pace = fitting(network(random_state=problem.seed)), 0.25 * n**-0.65
    yield Candidate("mlp", "Neural network", fit, n > problem.effort.gp_rows, seconds_a_row=pace)
