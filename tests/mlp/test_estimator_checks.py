from sklearn.utils.estimator_checks import parametrize_with_checks

from occamkit.mlp import MLPClassifier, MLPRegressor

# The checks fit some hundreds of times, so the networks are small and their training short.
QUICK = {"hidden_layer_sizes": 16, "max_steps": 80, "learning_rate_init": 0.05}


@parametrize_with_checks([MLPRegressor(**QUICK), MLPClassifier(**QUICK)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
