"""Support vector regression, with a tube of given width or one that leaves out a fraction nu."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit import _checks
from occamkit._caller import warn
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._kernel_inputs import check_regression_points
from occamkit._scoring import Regressor
from occamkit._types import Array, Indices, Seed
from occamkit.distributions import StudentT
from occamkit.errors import DataWarning, InputError
from occamkit.svm._base import (
    KernelArgument,
    SupportVectorMachine,
    check_cost,
    check_nu,
    needs_probability,
    row_weights,
)
from occamkit.svm._expansion import Expansion
from occamkit.svm._machines import Machines, joined, regress
from occamkit.svm._residuals import fit_student_t
from occamkit.svm._solver import Budget
from occamkit.svm._training import TrainingRows


class SupportVectorRegressor(Regressor, SupportVectorMachine, ABC):
    C: float

    @weighted_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the points X, dense or sparse, and their targets y (n,)."""
        budget = self._budget()
        check_cost(self.C, allow_infinite="nu" not in self._tube())
        rng = _checks.check_random_state(self.random_state)
        X, y = check_regression_points(self, self.kernel, X, y, accept_sparse="csr")
        weights = row_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        rows = self._training_rows(X, y, weights, kept, weights)

        support, expansion, machine, epsilon = self._fit_rows(rows, budget)
        noise, fold_machines = (
            self._calibrate(rows, budget, rng) if self._calibrates else (None, [])
        )
        self._store(X, kept[support], expansion, machine)
        self.n_support_ = np.array([len(support)], dtype=np.int32)
        self.n_iter_, self.dual_objective_ = int(machine.steps[0]), float(machine.objective[0])
        self.epsilon_ = epsilon
        self.noise_scale_: float | None = noise[0] if noise else None
        self.noise_df_: float | None = noise[1] if noise else None
        self._warn(joined([machine, *fold_machines]))
        if epsilon and not len(support) and np.ptp(rows.y):
            message = (
                f"Every target is within epsilon={epsilon:.3g} of one value, so the model predicts "
                "a constant. Lower epsilon, or standardise y."
            )
            warn(message, DataWarning)
        return self

    def predict(self, X: Any) -> Array:
        """Return the fitted function at each point."""
        return self._margins(X)[:, 0]

    @needs_probability
    def predict_dist(self, X: Any) -> StudentT:
        """Return `predict`, plus an error that is distributed as on held-out rows."""
        self._check_calibrated("noise_scale_")
        assert self.noise_scale_ is not None
        assert self.noise_df_ is not None
        return StudentT(self.predict(X), self.noise_scale_, self.noise_df_)

    @abstractmethod
    def _tube(self) -> dict[str, float]:
        """Return the checked argument that sets the tube's width."""

    def _fit_rows(
        self, rows: TrainingRows, budget: Budget
    ) -> tuple[Indices, Expansion, Machines, float]:
        (coef, intercept, machine), epsilon = regress(
            rows.matrix(), rows.y, self.C * rows.weights, budget, **self._tube()
        )
        support = np.flatnonzero(coef[0])
        return support, rows.expansion(support, coef[:, support], intercept), machine, epsilon

    def _calibrate(
        self, rows: TrainingRows, budget: Budget, rng: np.random.Generator
    ) -> tuple[tuple[float, float], list[Machines]]:
        errors, machines = np.empty(len(rows)), []
        for held in rows.held_out(np.zeros(len(rows), dtype=np.intp), rng):
            _, expansion, machine, _ = self._fit_rows(rows.take(~held), budget)
            errors[held] = rows.y[held] - expansion(rows.points[held])[:, 0]
            machines.append(machine)
        if not machines:
            raise InputError(
                "probability=True needs cross-validation, but X has 1 sample. Add rows."
            )
        return fit_student_t(errors, rows.weights), machines


class SVR(SupportVectorRegressor):
    """Support vector regression, which ignores errors up to `epsilon` and penalises larger ones.

    It takes the arguments of scikit-learn's `SVR`, and neither scales the data nor tunes itself.

    Parameters
    ----------
    C : the penalty for each unit of error beyond `epsilon`. A larger C follows the training rows
        more closely.
    epsilon : the largest error that costs nothing, in the units of y.
    kernel : "rbf", "linear", "poly", "sigmoid" or "precomputed"; any kernel of `occamkit.kernels`;
        or a function f(X, Y) that returns the matrix of kernel values.
    degree, gamma, coef0 : the parameters of the named kernels, as in scikit-learn. For d columns,
        gamma="scale" means 1 / (d var(X)), and "auto" means 1 / d.
    cache_size : the megabytes of memory for storing kernel values.
    shrinking : accepted as in scikit-learn, but has no effect.
    verbose : print one line about each problem that is solved.
    probability : measure the errors by 5-fold cross-validation, which enables `predict_dist`. It
        does not change `predict`.
    tol : the accuracy of the solution, in the units of y, or in its standard deviations if those
        are smaller.
    max_iter : the limit on the solver's steps. The default, -1, allows 1,000 steps a row, and at
        least three million.
    random_state : the seed for the cross-validation folds.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_ : as in scikit-learn.
    n_iter_, fit_status_, shape_fit_ : as in scikit-learn.
    kernel_, epsilon_ : the kernel and the epsilon in use.
    dual_objective_ : the maximum of the dual problem.
    noise_scale_, noise_df_ : the scale and degrees of freedom of the Student-t distribution of
        `predict_dist`; None unless `probability=True`.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.svm import SVR
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = SVR(C=10, epsilon=0.01).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.5], [4.5]]).round(1).tolist()
    [1.0, -1.0]
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.random_state = random_state

    def _tube(self) -> dict[str, float]:
        _checks.check_non_negative(epsilon=self.epsilon)
        return {"epsilon": float(self.epsilon)}


class NuSVR(SupportVectorRegressor):
    """Support vector regression that chooses its own epsilon, and reports it as `epsilon_`.

    Its attributes are those of `SVR`.

    Parameters
    ----------
    nu : at most this fraction of the rows have an error above `epsilon_`, and at least this
        fraction are support vectors. It must be above 0 and at most 1.
    C : the penalty for each unit of error beyond `epsilon_`. As in scikit-learn, it is not divided
        by the number of rows.
    kernel : "rbf", "linear", "poly", "sigmoid" or "precomputed"; any kernel of `occamkit.kernels`;
        or a function f(X, Y) that returns the matrix of kernel values.
    degree, gamma, coef0 : the parameters of the named kernels, as in scikit-learn. For d columns,
        gamma="scale" means 1 / (d var(X)), and "auto" means 1 / d.
    cache_size : the megabytes of memory for storing kernel values.
    shrinking : accepted as in scikit-learn, but has no effect.
    verbose : print one line about each problem that is solved.
    probability : measure the errors by 5-fold cross-validation, which enables `predict_dist`. It
        does not change `predict`.
    tol : the accuracy of the solution, in the units of y, or in its standard deviations if those
        are smaller.
    max_iter : the limit on the solver's steps. The default, -1, allows 1,000 steps a row, and at
        least three million.
    random_state : the seed for the cross-validation folds.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.svm import NuSVR
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = NuSVR(C=10).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.5], [4.5]]).round(1).tolist()
    [1.0, -1.0]
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        random_state: Seed = 0,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.random_state = random_state

    def _tube(self) -> dict[str, float]:
        check_nu(self.nu)
        return {"nu": float(self.nu)}
