from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit import linear


@parametrize_with_checks([getattr(linear, name)() for name in linear.__all__])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
