"""Which candidates are equations, and how they are fitted when they stand alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from occamkit.linear import BayesianLogisticRegression
from occamkit.workflow.candidates._candidate import Candidate
from occamkit.workflow.candidates._recipes import fit_defaults

_EQUATIONS = {"linear", "linear-flat", "logistic", "logistic-flat"}


def is_equation(names: Sequence[str]) -> bool:
    return len(set(names)) == 1 and names[0] in _EQUATIONS


def at_the_mode(candidate: Candidate) -> Candidate:
    """Predict from the best weights: an average over their posterior is no equation."""
    if candidate.name != "logistic":
        return candidate
    fit = partial(fit_defaults, model=BayesianLogisticRegression, normalize=False, variance_scale=0)
    return replace(candidate, fit=fit)
