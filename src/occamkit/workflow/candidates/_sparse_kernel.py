"""Kernel machines that keep few rows. They seldom add to the Gaussian processes."""

from collections.abc import Iterator
from functools import partial

from occamkit import gp, rvm, svm
from occamkit.workflow.candidates._candidate import Candidate, Problem, fitting


def candidates(problem: Problem) -> Iterator[Candidate]:
    work, seed = problem.effort.work, problem.seed
    machine = partial(Candidate, suits=False, seconds_a_row=1e-3)
    relevance = fitting(rvm.RVMClassifier() if problem.n_classes else rvm.RVMRegressor())
    yield machine("rvm", "Relevance vector machine", relevance, max_rows=int(1200 * work))
    if problem.n_classes:
        support = fitting(svm.SVC(probability=True, random_state=seed))
        yield machine("svm", "Support vector machine", support, max_rows=int(10_000 * work))
    else:
        sparse = gp.SparseGPRegressor(n_inducing=int(400 * work), random_state=seed)
        yield machine("gp-sparse", "Sparse Gaussian process", fitting(sparse))
