"""The tags of neural networks and of their parts."""

TAGS = {
    "mlp_regressor": "occamkit.mlp:MLPRegressor",
    "mlp_classifier": "occamkit.mlp:MLPClassifier",
    "mlp_network": "occamkit.mlp._network:Network",
    "mlp_scaling": "occamkit.mlp._rows:Scaling",
    "mlp_regression_layer": "occamkit.mlp._last_layer:RegressionLayer",
    "mlp_class_layer": "occamkit.mlp._last_layer:ClassLayer",
}
