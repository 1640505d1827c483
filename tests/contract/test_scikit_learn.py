"""scikit-learn's own checks, on every estimator of matrices."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from .cases import configured, default
from .discovery import ON_MATRICES, ON_TABLES

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")

_UNEVEN = "the check's classes are too uneven for nu=0.5, which is refused"
_FOLDS = "the folds differ between weighted rows and copies of them"
WAIVERS = {
    "svm.NuSVC": {
        "check_sample_weight_equivalence_on_dense_data": _UNEVEN,
        "check_sample_weight_equivalence_on_sparse_data": _UNEVEN,
    },
    **{name: {"check_sample_weight_equivalence_on_dense_data": _FOLDS} for name in ON_TABLES},
}


@pytest.mark.parametrize("name", ON_MATRICES)
def test_scikit_learn_checks(name):
    # The checks fit about a hundred times, which is too often for a network of the default size.
    model = configured(name) if name.startswith("mlp.") else default(name)
    check_estimator(model, expected_failed_checks=WAIVERS.get(name), on_skip=None)


@pytest.mark.parametrize("name", ON_TABLES)
def test_scikit_learn_checks_on_tables(name):
    results = check_estimator(
        configured(name), expected_failed_checks=WAIVERS[name], on_skip=None, on_fail=None
    )
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert not failed
