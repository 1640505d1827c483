from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit import smoothing


@parametrize_with_checks([getattr(smoothing, name)() for name in smoothing.__all__])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
