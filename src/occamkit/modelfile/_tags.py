"""The classes that a model file may hold: dataclasses and scikit-learn style estimators.

Files hold the tag, so a tag never changes and is never reused. The place may change freely.
"""

from importlib import import_module

TAGS = {
    "bayesian_linear_regression": "occamkit.linear:BayesianLinearRegression",
    "bayesian_logistic_regression": "occamkit.linear:BayesianLogisticRegression",
    "logistic_regression": "occamkit.linear:LogisticRegression",
    "ard_regression": "occamkit.linear:ARDRegression",
    "bridge_regression": "occamkit.linear:BridgeRegression",
    "fisher_discriminant": "occamkit.linear:FisherDiscriminant",
    "gaussian_discriminant": "occamkit.linear:GaussianDiscriminant",
    "lms_regressor": "occamkit.linear:LMSRegressor",
    "lasso": "occamkit.linear:Lasso",
    "least_squares": "occamkit.linear:LeastSquares",
    "least_squares_classifier": "occamkit.linear:LeastSquaresClassifier",
    "naive_bayes": "occamkit.linear:NaiveBayes",
    "perceptron": "occamkit.linear:Perceptron",
    "ridge": "occamkit.linear:Ridge",
    "class_moments": "occamkit.linear._class_moments:ClassMoments",
    "column_moments": "occamkit.linear._class_moments:ColumnMoments",
    "class_gaussians": "occamkit.linear._class_densities:ClassGaussians",
    "category_counts": "occamkit.linear._category_counts:CategoryCounts",
    "tally": "occamkit.linear._category_counts:Tally",
    "category_table": "occamkit.linear._category_densities:CategoryTable",
    "logistic_posterior": "occamkit.linear._logistic_posterior:LogisticPosterior",
    "regression_posterior": "occamkit.linear._regression_posterior:RegressionPosterior",
    "gp_regressor": "occamkit.gp:GPRegressor",
    "gp_posterior": "occamkit.gp._posterior:GPPosterior",
    "moments": "occamkit.inference:Moments",
    "bernoulli_logit_likelihood": "occamkit.inference:BernoulliLogit",
    "softmax_likelihood": "occamkit.inference:Softmax",
    "constant_kernel": "occamkit.kernels:Constant",
    "exponential_kernel": "occamkit.kernels:Exponential",
    "linear_kernel": "occamkit.kernels:Linear",
    "matern_kernel": "occamkit.kernels:Matern",
    "periodic_kernel": "occamkit.kernels:Periodic",
    "polynomial_kernel": "occamkit.kernels:Polynomial",
    "product_kernel": "occamkit.kernels:Product",
    "rational_quadratic_kernel": "occamkit.kernels:RationalQuadratic",
    "rbf_kernel": "occamkit.kernels:RBF",
    "sum_kernel": "occamkit.kernels:Sum",
    "categorical": "occamkit.distributions:Categorical",
    "mixture": "occamkit.distributions:Mixture",
    "multivariate_normal": "occamkit.distributions:MultivariateNormal",
    "normal": "occamkit.distributions:Normal",
    "student_t": "occamkit.distributions:StudentT",
    "transformed": "occamkit.distributions:Transformed",
    "identity_warp": "occamkit.distributions:IdentityWarp",
    "log_warp": "occamkit.distributions:LogWarp",
    "sqrt_warp": "occamkit.distributions:SqrtWarp",
    "loss_matrix": "occamkit.decision:LossMatrix",
    "decision_classifier": "occamkit.decision:DecisionClassifier",
    "platt_scaling": "occamkit.calibration:PlattScaling",
    "temperature_scaling": "occamkit.calibration:TemperatureScaling",
    "fourier_basis": "occamkit.basis:Fourier",
    "gaussian_basis": "occamkit.basis:Gaussian",
    "polynomial_basis": "occamkit.basis:Polynomial",
    "sigmoid_basis": "occamkit.basis:Sigmoid",
    "spline_basis": "occamkit.basis:Spline",
    "wavelet_basis": "occamkit.basis:Wavelet",
    "averaging_classifier": "occamkit.selection:AveragingClassifier",
    "averaging_regressor": "occamkit.selection:AveragingRegressor",
    # Not ours, but it holds nothing beyond its steps, and is how a basis meets a model.
    "pipeline": "sklearn.pipeline:Pipeline",
    "column": "occamkit.tables:Column",
    "read_options": "occamkit.tables:ReadOptions",
    "table_model": "occamkit.workflow:TableModel",
    "table_average": "occamkit.workflow._predictors:Average",
    "table_candidate_result": "occamkit.workflow:CandidateResult",
    "table_category_feature": "occamkit.workflow._features:CategoryFeature",
    "table_encoder": "occamkit.workflow._encoder:Encoder",
    "table_ensemble": "occamkit.workflow._ensemble:Ensemble",
    "table_frequencies": "occamkit.workflow._predictors:Frequencies",
    "table_held_out": "occamkit.workflow:HeldOut",
    "table_landmark_classifier": "occamkit.workflow._predictors:LandmarkClassifier",
    "table_link": "occamkit.workflow._ensemble:Link",
    "table_member": "occamkit.workflow._ensemble:Member",
    "table_number_feature": "occamkit.workflow._features:NumberFeature",
    "table_target": "occamkit.workflow._target:Target",
}


def class_of(tag: str) -> type:
    """Return the class of a registered tag, importing its module only now."""
    module, name = TAGS[tag].split(":")
    return getattr(import_module(module), name)


def tag_of(cls: type) -> str | None:
    """Return the tag of exactly this class. A subclass has none: its methods would be lost."""
    namesakes = (tag for tag, place in TAGS.items() if place.endswith(f":{cls.__name__}"))
    return next((tag for tag in namesakes if class_of(tag) is cls), None)
