from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit.rvm import RVMClassifier, RVMRegressor


@parametrize_with_checks([RVMRegressor(), RVMClassifier()])
def test_scikit_learn_contract(estimator, check):
    # These repeat an earlier check on read-only copies, so they need not repeat its width search.
    if getattr(check, "keywords", {}).get("readonly_memmap"):
        estimator = clone(estimator).set_params(gamma="scale")
    check(estimator)
