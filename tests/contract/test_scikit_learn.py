"""scikit-learn's own checks, on every estimator of matrices with its default arguments."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from .cases import default
from .discovery import ESTIMATORS, ON_MATRICES

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")

_UNEVEN = "the check's classes are too uneven for nu=0.5, which is refused"
WAIVERS = {
    "svm.NuSVC": {
        "check_sample_weight_equivalence_on_dense_data": _UNEVEN,
        "check_sample_weight_equivalence_on_sparse_data": _UNEVEN,
    },
}


def waivers(estimator):
    return next((WAIVERS[name] for name in WAIVERS if type(estimator) is ESTIMATORS[name]), {})


@parametrize_with_checks(
    [default(name) for name in ON_MATRICES],
    expected_failed_checks=waivers,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_no_estimator_has_more_than_two_waivers():
    assert max(map(len, WAIVERS.values())) <= 2
