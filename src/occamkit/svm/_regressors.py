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
    """Support vector regression: errors within `epsilon` are free, and beyond it cost C a unit.

    Parameters
    ----------
    C : float
    epsilon : float
        The tube's half-width, in the target's units.
    probability : bool
        Measure the errors on five folds, for `predict_dist`. `predict` is unaffected.
    tol : float
        In the target's units; in its standard deviations, if those are smaller.
    max_iter : int
        The cap on SMO steps. -1 is 1,000 a row, and at least three million.

    The other arguments are those of `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
    shape_fit_
        As in scikit-learn.
    kernel_ : Kernel
    dual_objective_ : float
    epsilon_ : float
    noise_scale_, noise_df_ : float or None
        The Student-t of `predict_dist`.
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
    """Support vector regression that finds its own tube, `epsilon_`.

    Parameters
    ----------
    nu : float in (0, 1]
        At most this fraction of the rows lie outside the tube, and at least this fraction are
        support vectors.

    The other arguments, and the attributes, are those of `SVR`. C bounds each coefficient, as in
    scikit-learn; it is not divided by the number of rows.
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
