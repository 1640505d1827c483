"""Every method of every estimator of matrices refuses rows that it cannot answer for."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import get_tags

from occamkit.errors import InputError, NotFittedError

from .answers import methods_of_rows
from .cases import arguments_for, configured, problem_for
from .discovery import ON_MATRICES

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")


def methods_that_accept(model, values, error):
    """Return the methods that do not raise `error`, each with what it did instead."""
    outcomes = {}
    for name in methods_of_rows(model):
        method = getattr(model, name)
        try:
            method(**arguments_for(method, values))
            outcomes[name] = "answered"
        except error:
            pass
        except Exception as other:
            outcomes[name] = repr(other)
    return outcomes


@pytest.mark.parametrize("name", ON_MATRICES)
def test_an_unfitted_model_says_so(name):
    model = configured(name)
    assert methods_of_rows(model)
    assert not methods_that_accept(model, problem_for(name).new, NotFittedError)


@pytest.mark.parametrize("name", ON_MATRICES)
def test_bad_rows_are_refused(name):
    problem = problem_for(name).converted(
        lambda value: pd.DataFrame(value, columns=list("abcd")) if value.ndim == 2 else value
    )
    model, X = problem.fit(configured(name)), problem.new["X"]
    bad = {"reordered": X[list("dcba")], "narrow": X[list("abc")], "infinite": X.assign(b=np.inf)}
    if not get_tags(model).input_tags.allow_nan:
        bad["missing"] = X.assign(b=np.nan)
    for kind, rows in bad.items():
        assert not methods_that_accept(model, problem.new | {"X": rows}, InputError), kind
