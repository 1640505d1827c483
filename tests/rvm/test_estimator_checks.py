from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit.rvm import RVMClassifier, RVMRegressor

# These fit many times over, and a given gamma spares each fit the search for a width.
MANY_FITS = {
    "check_classifier_data_not_an_array",
    "check_classifiers_classes",
    "check_classifiers_train",
    "check_estimators_dtypes",
    "check_regressor_data_not_an_array",
    "check_regressors_train",
}


@parametrize_with_checks([RVMRegressor(), RVMClassifier()])
def test_scikit_learn_contract(estimator, check):
    if check.func.__name__ in MANY_FITS:
        estimator = clone(estimator).set_params(gamma="auto")
    check(estimator)
