"""Support vector classification, with a price C for errors or a bound nu on their fraction."""

from occamkit._caller import warn
from occamkit._types import Array, ClassWeight, Seed
from occamkit.errors import DataWarning, InputError
from occamkit.svm import _machines
from occamkit.svm._base import KernelArgument, check_cost, check_nu
from occamkit.svm._classifier_base import SupportVectorClassifier
from occamkit.svm._multiclass import Fit, TwoClassFit, assemble
from occamkit.svm._solver import Budget
from occamkit.svm._training import TrainingRows


class SVC(SupportVectorClassifier):
    """The support vector classifier, which separates classes by the widest margin.

    It takes the arguments of scikit-learn's `SVC`, and neither scales the inputs nor tunes itself.

    Parameters
    ----------
    C : the penalty for each unit by which a row violates the margin. A larger C follows the
        training rows more closely, and `inf` allows no violation.
    kernel : "rbf", "linear", "poly", "sigmoid" or "precomputed"; any kernel of `occamkit.kernels`;
        or a function f(X, Y) that returns the matrix of kernel values.
    degree, gamma, coef0 : the parameters of the named kernels, as in scikit-learn. For d columns,
        gamma="scale" means 1 / (d var(X)), and "auto" means 1 / d.
    cache_size : the megabytes of memory for storing kernel values.
    shrinking : accepted as in scikit-learn, but has no effect.
    verbose : print one line about each problem that is solved.
    probability : calibrate probabilities by 5-fold cross-validation, which enables `predict_proba`
        and `predict_dist`. It does not change `predict`.
    tol : the largest violation of the optimality (KKT) conditions that may remain.
    max_iter : the limit on the solver's steps for each two-class problem. The default, -1, allows
        500 steps a row, and at least three million.
    class_weight : a factor on the weight of each class's rows, as a dict by label. "balanced" gives
        all classes the same total weight.
    decision_function_shape : "ovr" for one score for each class, or "ovo" for one for each pair.
    break_ties : settle a tied vote by the decision values, instead of taking the first class.
    random_state : the seed for the cross-validation folds and the error-correcting code.
    multiclass : how to handle more than two classes. "ovo" lets all pairs of classes vote, and
        "dag" lets them eliminate each other. "ovr" fits each class against the rest, as does
        "ovr_shifted", with the rest's target at -1 / (n_classes - 1). "ecoc" uses an
        error-correcting code, and "joint" solves Crammer and Singer's single problem.

    Attributes
    ----------
    classes_, class_weight_, n_iter_, fit_status_, shape_fit_, probA_, probB_ : as in scikit-learn.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_ : as in scikit-learn.
        Unless `multiclass` works on pairs, `dual_coef_` has a row for each decision function.
    kernel_ : the kernel in use.
    dual_objective_ : the maximum of each dual problem.
    multiclass_ : `multiclass`, or "binary" for two classes.
    code_book_ : (n_classes, n_problems) each class's side, 1 or -1, in each two-class problem; None
        for "ovo", "dag" and "joint".
    calibration_, pair_calibration_ : the fitted `TemperatureScaling`s, or None.

    Examples
    --------
    >>> from occamkit.svm import SVC
    >>> X, y = [[0.0], [1.0], [2.0], [6.0], [7.0], [8.0]], ["low"] * 3 + ["high"] * 3
    >>> SVC(C=10).fit(X, y).predict([[1.5], [6.5]]).tolist()
    ['low', 'high']
    """

    _strategies = ("ovo", "dag", "ovr", "ovr_shifted", "ecoc", "joint")

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        multiclass: str = "ovo",
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.multiclass = multiclass
        self.random_state = random_state

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_cost(self.C, allow_infinite=True)

    def _two_class_fit(self, budget: Budget, negative_target: float) -> TwoClassFit:
        return lambda matrix, splits, weights: _machines.classify(
            matrix, splits, self.C * weights, negative_target, budget
        )

    def _fit_rows(
        self, rows: TrainingRows, strategy: str, code: Array | None, budget: Budget
    ) -> Fit:
        if strategy != "joint":
            return super()._fit_rows(rows, strategy, code, budget)
        costs = self.C * rows.weights
        return assemble(rows, _machines.classify_jointly(rows.matrix(), rows.y, costs, budget))


class NuSVC(SupportVectorClassifier):
    """The support vector classifier in which `nu`, a fraction of the rows, takes the place of C.

    Its attributes are those of `SVC`. `dual_coef_` is scaled so that the margin is at 1, whereas
    `dual_objective_` is for coefficients between 0 and 1 / n.

    Parameters
    ----------
    nu : in each two-class problem, at most this fraction of the rows violate the margin, and at
        least this fraction are support vectors. It must be above 0, and at most twice the smaller
        class's share of the rows.
    kernel : "rbf", "linear", "poly", "sigmoid" or "precomputed"; any kernel of `occamkit.kernels`;
        or a function f(X, Y) that returns the matrix of kernel values.
    degree, gamma, coef0 : the parameters of the named kernels, as in scikit-learn. For d columns,
        gamma="scale" means 1 / (d var(X)), and "auto" means 1 / d.
    cache_size : the megabytes of memory for storing kernel values.
    shrinking : accepted as in scikit-learn, but has no effect.
    verbose : print one line about each problem that is solved.
    probability : calibrate probabilities by 5-fold cross-validation, which enables `predict_proba`
        and `predict_dist`. It does not change `predict`.
    tol : the largest violation of the optimality (KKT) conditions that may remain.
    max_iter : the limit on the solver's steps for each two-class problem. The default, -1, allows
        500 steps a row, and at least three million.
    class_weight : a factor on the weight of each class's rows, as a dict by label. "balanced" gives
        all classes the same total weight.
    decision_function_shape : "ovr" for one score for each class, or "ovo" for one for each pair.
    break_ties : settle a tied vote by the decision values, instead of taking the first class.
    random_state : the seed for the cross-validation folds and the error-correcting code.
    multiclass : how to handle more than two classes: "ovo" (pairs vote), "dag" (pairs eliminate
        each other), "ovr" (each class against the rest) or "ecoc" (an error-correcting code).

    Examples
    --------
    >>> from occamkit.svm import NuSVC
    >>> X, y = [[0.0], [1.0], [2.0], [6.0], [7.0], [8.0]], ["low"] * 3 + ["high"] * 3
    >>> NuSVC(nu=0.4).fit(X, y).predict([[1.5], [6.5]]).tolist()
    ['low', 'high']
    """

    _strategies = ("ovo", "dag", "ovr", "ecoc")

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        multiclass: str = "ovo",
        random_state: Seed = 0,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.multiclass = multiclass
        self.random_state = random_state

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_nu(self.nu)

    def _check_feasible(self, totals: Array, factors: Array, code: Array | None) -> None:
        limit = _largest_nu(totals * factors, code)
        if self.nu <= limit * (1 + 1e-12):
            return
        if self.nu > _largest_nu(totals, code) * (1 + 1e-12):
            raise InputError(
                f"nu={self.nu:g} is infeasible: classes of these sizes allow at most {limit:.4g}. "
                "Lower nu, or even out the classes with class_weight='balanced'."
            )
        # libsvm ignores class_weight here, so code written for it expects no error.
        message = (
            f"class_weight leaves no room for nu={self.nu:g}: with these weights, nu can be at "
            f"most {limit:.4g}. The classes of larger weight will be predicted nearly "
            "everywhere. Lower nu, or use SVC."
        )
        warn(message, DataWarning)

    def _two_class_fit(self, budget: Budget, negative_target: float) -> TwoClassFit:
        return lambda matrix, splits, weights: _machines.classify_nu(
            matrix, splits, weights, self.nu, budget
        )


def _largest_nu(totals: Array, code: Array | None) -> float:
    """Return the largest nu that suits every machine, given each class's total weight."""
    if code is None:
        return float(_machines.largest_nu(totals.min(), totals.max()))
    return float(_machines.largest_nu(totals @ (code > 0), totals @ (code < 0)).min())
