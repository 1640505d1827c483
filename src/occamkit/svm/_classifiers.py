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
    """The soft-margin support vector classifier.

    Parameters
    ----------
    C : float
        The price of a unit of margin violation. `inf` gives the hard margin.
    kernel : str, Kernel or function
        "rbf", "linear", "poly", "sigmoid" or "precomputed"; any `occamkit.kernels.Kernel`; or a
        function of two sets of points that returns their matrix.
    degree, gamma, coef0
        For the named kernels, as in scikit-learn. "scale" is 1 / (d var(X)), and "auto" 1 / d.
    shrinking : bool
        Has no effect: the working set leaves settled rows aside in any case.
    probability : bool
        Calibrate on five folds, for `predict_proba` and `predict_dist`. `predict` is unaffected.
    tol : float
        The largest violation of the KKT conditions that may remain.
    cache_size : float
        Megabytes for kernel values.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.
    verbose : bool
        Print a line for each machine.
    max_iter : int
        The cap on each machine's SMO steps. -1 is 500 a row, and at least three million.
    decision_function_shape : "ovr" or "ovo"
        A score for each class, or a margin for each pair.
    break_ties : bool
        Settle a tied vote by the margins, instead of taking the first class.
    multiclass : "ovo", "dag", "ovr", "ovr_shifted", "ecoc" or "joint"
        How more than two classes are handled: pairs that vote, pairs that eliminate, each class
        against the rest (with the rest's target at -1, or at -1 / (n_classes - 1)), an
        error-correcting code, or Crammer and Singer's single machine.
    random_state : int or numpy generator, optional
        Draws the calibration folds and the code.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
    n_iter_, fit_status_, shape_fit_, probA_, probB_
        As in scikit-learn. Unless the machines are pairwise, `dual_coef_` has a row for each.
    kernel_ : Kernel
    dual_objective_ : (n_machines,) array
        The maximum of each dual problem.
    multiclass_ : str
        `multiclass`, or "binary" for two classes.
    code_book_ : (n_classes, n_machines) array or None
        Each class's side, 1 or -1, in each machine; None for pairwise and joint machines.
    calibration_, pair_calibration_ : TemperatureScaling or None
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
    """The support vector classifier whose `nu` takes the place of C.

    Parameters
    ----------
    nu : float in (0, 1]
        In each machine, at most this fraction of the rows violate the margin, and at least this
        fraction are support vectors. It cannot exceed twice the smaller side's share.
    multiclass : "ovo", "dag", "ovr" or "ecoc"

    The other arguments, and the attributes, are those of `SVC`. `dual_coef_` is scaled so that
    the margin is at 1; `dual_objective_` is for coefficients between 0 and 1 / n.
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
            f"class_weight leaves no room for nu={self.nu:g}, so the heavier classes win nearly "
            f"everywhere. Lower nu below {limit:.4g}, or use SVC."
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
