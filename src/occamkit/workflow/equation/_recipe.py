"""Which candidates are equations, and how they are fitted when they stand alone."""

from collections.abc import Sequence
from dataclasses import replace

from occamkit._types import Array
from occamkit.linear import BayesianLogisticRegression
from occamkit.workflow.candidates._candidate import Candidate

_EQUATIONS = {"linear", "linear-flat", "logistic", "logistic-flat"}


def is_equation(names: Sequence[str]) -> bool:
    return len(set(names)) == 1 and names[0] in _EQUATIONS


def at_the_mode(candidate: Candidate) -> Candidate:
    """Predict from the best weights: an average over their posterior is no equation."""
    return replace(candidate, fit=_fit_mode) if candidate.name == "logistic" else candidate


def _fit_mode(X: Array, y: Array) -> BayesianLogisticRegression:
    return BayesianLogisticRegression(normalize=False, variance_scale=0).fit(X, y)
