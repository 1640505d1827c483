"""Gaussian process classification: logistic for two classes, and softmax for more."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from occamkit import _checks, errors
from occamkit._caller import warn
from occamkit._classifier import LogProbabilityClassifier
from occamkit._estimator import _kernel_inputs as kernel_inputs
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._kernel_inputs import Points
from occamkit._estimator._repeats import rows_without_copies
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.distributions import Normal
from occamkit.errors import InputError, InputTypeError
from occamkit.gp.classification._evidence import Approximation, ClassEvidence
from occamkit.gp.classification._gram import Gram
from occamkit.gp.classification._labels import Labels
from occamkit.gp.classification._laplace import LaplaceEvidence
from occamkit.gp.classification._posterior import GaussianClassPosterior, SampledClassPosterior
from occamkit.gp.classification._propagation import PropagationEvidence, VariationalEvidence
from occamkit.gp.classification._sampling import sample_posterior
from occamkit.gp.classification._tuning import KernelSearch, with_typical_amplitude
from occamkit.inference._likelihoods import score_posteriors
from occamkit.inference._moderation import choose_variance_scale
from occamkit.kernels import Kernel, Matern
from occamkit.kernels._parameters import KernelParametersMixin

_EVIDENCES: dict[str, type[ClassEvidence]] = {
    "laplace": LaplaceEvidence,
    "ep": PropagationEvidence,
    "variational": VariationalEvidence,
    "sampling": PropagationEvidence,
}
# With max_tuning_rows="auto", a step costs about what it does for two classes on this many rows.
_BINARY_TUNING_ROWS = 1500
_LARGEST_R_HAT = 1.2


class GPClassifier(LogProbabilityClassifier, KernelParametersMixin, BaseEstimator):
    """Gaussian process classification: class probabilities that vary smoothly with the inputs.

    Two classes have one latent function, their log odds. With more, each class has its own, and a
    softmax gives the probabilities. The kernel is tuned by maximising the evidence (the marginal
    likelihood). Length scales are in the units of the raw data.

    Parameters
    ----------
    kernel : a kernel from `occamkit.kernels`, a function of two sets of points, or "precomputed".
        The default is Matern 5/2, with one length scale for each input. To start from an earlier
        fit, pass its `kernel_`.
    normalize : whether to fit the prior to the data. The prior mean is then the log odds of the
        class frequencies, a term of the kernel that has no amplitude gets one, and the `Linear`
        and `Polynomial` kernels see standardised inputs.
    optimize : whether to tune the kernel. With this and `normalize` both False, the model is the
        textbook zero-mean GP with exactly the kernel given.
    method : how the posterior is approximated: "laplace", "ep" (expectation propagation),
        "variational" or "sampling". Sampling takes its kernel and its evidence from "ep".
    variance_scale : the factor on the latent variance when probabilities are computed. 1 is the
        textbook rule, and 0 uses the latent mean alone. "loo", for Laplace's method only, lowers it
        from 1 if that improves leave-one-out predictions. "auto" means "loo" for Laplace's method,
        but 1 for the other methods and for the textbook model. A precomputed matrix gives no
        variances, so it needs 0, which "auto" then means for Laplace's method.
    n_draws : the number of posterior draws that "sampling" keeps.
    max_iter : the most L-BFGS steps, and the most Newton steps or sweeps for each kernel tried.
    tol : tuning stops when three steps together raise the log evidence by less than this.
    max_tuning_rows : tune on a random subset of this many rows, or with None on all. "auto" is
        1,500 for two classes, 721 for three and 482 for ten. Predictions always use every row.
    random_state : the seed for that subset and for sampling.

    Attributes
    ----------
    classes_ : the sorted labels.
    kernel_ : the fitted kernel, with its amplitude. It takes raw inputs.
    log_evidence_ : the method's approximation to log p(y | X), without the hyperparameters' prior.
    variance_scale_ : the factor on the latent variance that is in use.
    n_iter_ : the number of L-BFGS steps taken.

    Examples
    --------
    >>> from occamkit.gp import GPClassifier
    >>> ph = [[3], [4], [4.5], [6], [6.5], [7], [7.5], [9], [9.5], [10]]
    >>> result = ["fails"] * 3 + ["grows"] * 4 + ["fails"] * 3
    >>> GPClassifier().fit(ph, result).predict([[3.5], [6.8], [9.8]]).tolist()
    ['fails', 'grows', 'fails']
    """

    def __init__(
        self,
        kernel: Any = None,
        normalize: bool = True,
        optimize: bool = True,
        *,
        method: str = "laplace",
        variance_scale: float | str = "auto",
        n_draws: int = 1000,
        max_iter: int = 500,
        tol: float = 1e-2,
        max_tuning_rows: int | str | None = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.normalize = normalize
        self.optimize = optimize
        self.method = method
        self.variance_scale = variance_scale
        self.n_draws = n_draws
        self.max_iter = max_iter
        self.tol = tol
        self.max_tuning_rows = max_tuning_rows
        self.random_state = random_state

    @threads_by_size
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Tune the kernel, then condition on the points X and their labels y (n,)."""
        self._check_parameters()
        _checks.forget_fit(self)
        X, classes, codes = kernel_inputs.check_classification_points(self, self.kernel, X, y)
        if len(classes) < 2:
            raise InputError(
                f"y holds only one class, {classes.tolist()[0]!r}. At least 2 are needed."
            )
        X, labels = X.copy(order="C"), Labels.of(codes, center=self.normalize)
        given = Matern() if self.kernel is None else kernel_inputs.as_kernel(self.kernel, X)
        scale = self._fixed_variance_scale(given)
        rng = _checks.check_random_state(self.random_state)
        self._check_size(len(X), len(classes))

        kernel, n_iter, converged = self._choose_kernel(given, X, labels, rng)
        gram = Gram(kernel, X)
        if self.kernel is not None:
            gram.check_semidefinite()
        evidence = _EVIDENCES[self.method](X, labels, self.max_iter)
        fit = evidence.approximate(gram)
        if not (converged and fit.converged):
            _checks.warn_iteration_cap("GPClassifier", self.max_iter)
        if scale is None:
            covariance = fit.sites.training_terms(gram)[0]
            scale = choose_variance_scale(
                labels.likelihood, fit.latent, covariance, codes, np.ones(len(X))
            )
        log_evidence = evidence.refined_value(gram, fit)

        self.posterior_: GaussianClassPosterior | SampledClassPosterior
        if self.method == "sampling":
            draws = self._sample(gram, labels, fit, rng)
            self.posterior_ = SampledClassPosterior(kernel, labels.prior_mean, X, draws)
        else:
            self.posterior_ = GaussianClassPosterior.of(
                kernel, labels.prior_mean, X, fit, closed_form=self.method == "laplace"
            )
        self.classes_, self.kernel_, self.log_evidence_ = classes, kernel, log_evidence
        self.variance_scale_, self.n_iter_ = scale, n_iter
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log of each class's probability (n, k), averaged over the posterior."""
        X = kernel_inputs.check_new_points(self, X)
        return self.posterior_.log_probabilities(X, self.variance_scale_)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        X = kernel_inputs.check_new_points(self, X)
        # Of two classes, the sign of a Gaussian's mean picks one, whatever its variance.
        by_mean = len(self.classes_) == 2 and isinstance(self.posterior_, GaussianClassPosterior)
        scores = self.posterior_.log_probabilities(X, 0.0 if by_mean else self.variance_scale_)
        return self.classes_[scores.argmax(axis=1)]

    def predict_latent(self, X: Any) -> Normal | tuple[Normal, ...]:
        """Return the posterior of the log odds of `classes_[1]`, without `variance_scale_`.

        With more than two classes, return one Normal a class: its score less the mean score.
        """
        X = kernel_inputs.check_new_points(self, X)
        return score_posteriors(self.posterior_.moments(X))

    def __sklearn_tags__(self) -> Any:
        return kernel_inputs.with_kernel_tags(super().__sklearn_tags__(), self.kernel)

    def _choose_kernel(
        self, given: Kernel, X: Points, labels: Labels, rng: np.random.Generator
    ) -> tuple[Kernel, int, bool]:
        """Return the kernel, how many steps tuned it, and whether they converged."""
        if not (self.normalize or self.optimize):
            return given, 0, True
        mean, spread = kernel_inputs.mean_and_spread(given, X)
        kernel = with_typical_amplitude(given.for_data(mean, spread, standardize=self.normalize), X)
        if not self.optimize:
            return kernel, 0, True
        rows = self._tuning_rows(kernel, X, labels, rng)
        evidence = _EVIDENCES[self.method](X[rows], labels[rows], self.max_iter)
        tuned = KernelSearch(kernel, evidence, spread).run(
            given=given.for_data(mean, spread, standardize=False) == given,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        return tuned.kernel, max(tuned.n_iter, 1), tuned.converged

    def _sample(
        self, gram: Gram, labels: Labels, fit: Approximation, rng: np.random.Generator
    ) -> Array:
        draws = sample_posterior(gram, labels, fit, self.n_draws, rng)
        if not draws.r_hat <= _LARGEST_R_HAT:
            warn(
                f"GPClassifier's sampling has not converged after n_draws={self.n_draws}: its "
                f"chains disagree (R-hat is {draws.r_hat:.3g}, and should be near 1). "
                "Raise n_draws, or use method='ep'.",
                errors.ConvergenceWarning,
            )
        return draws.coefficients

    def _fixed_variance_scale(self, kernel: Kernel) -> float | None:
        """Return the factor on the latent variance, or None if leave-one-out is to choose it."""
        scale, laplace = self.variance_scale, self.method == "laplace"
        if kernel.point_kind == "precomputed":
            if self.method == "sampling" or not (scale == 0 or (laplace and scale == "auto")):
                raise InputError(
                    "A precomputed matrix does not hold k(x, x) for new points, so their latent "
                    "variances cannot be computed. Pass the kernel itself, or use "
                    "method='laplace' with variance_scale=0."
                )
            return 0.0
        if not isinstance(scale, str):
            return float(scale)
        if scale == "loo" and not laplace:
            raise InputError(
                f"variance_scale='loo' corrects Laplace's variance, and method={self.method!r} "
                "needs no correction. Use variance_scale='auto'."
            )
        return None if laplace and (scale == "loo" or self.normalize or self.optimize) else 1.0

    def _tuning_rows(
        self, kernel: Kernel, X: Points, labels: Labels, rng: np.random.Generator
    ) -> Indices:
        """Return the rows to tune on. Copies would prove that labels are certain, so count once."""
        rows = rows_without_copies(kernel, X, labels.codes.astype(np.float64))
        n_classes = labels.shape[1] + 1
        limit = self.max_tuning_rows or len(rows)
        if isinstance(limit, str):
            # The softmax has three times the work for each class.
            limit = int(_BINARY_TUNING_ROWS / np.cbrt(1 if n_classes == 2 else 3 * n_classes))
        return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))

    def _check_parameters(self) -> None:
        if self.optimize and hasattr(self.kernel, "theta") and not isinstance(self.kernel, Kernel):
            # It is callable, so it would pass for a function, with its length scales frozen.
            raise InputTypeError(
                f"kernel must come from occamkit.kernels to be tuned, not {self.kernel!r}. "
                "To keep its values fixed, wrap it in FunctionKernel."
            )
        _checks.check_choice("normalize", self.normalize, (True, False))
        _checks.check_choice("optimize", self.optimize, (True, False))
        _checks.check_choice("method", self.method, tuple(_EVIDENCES))
        if isinstance(self.variance_scale, str):
            _checks.check_choice("variance_scale", self.variance_scale, ("auto", "loo"))
        else:
            _checks.check_non_negative(variance_scale=self.variance_scale)
        if isinstance(self.max_tuning_rows, str):
            _checks.check_choice("max_tuning_rows", self.max_tuning_rows, ("auto", None))
        elif self.max_tuning_rows is not None:
            _checks.check_count(max_tuning_rows=self.max_tuning_rows, minimum=2)
        _checks.check_count(n_draws=self.n_draws, max_iter=self.max_iter)
        _checks.check_positive(tol=self.tol)

    def _check_size(self, n: int, n_classes: int) -> None:
        n_matrices = 6 if n_classes == 2 else 2 * n_classes + 6
        n_values = n * n_classes * (8 * n_classes + 5 * self.n_draws * (self.method == "sampling"))
        check_memory(
            n_matrices * n * n + n_values,
            f"A Gaussian process classifier on {n:,} rows and {n_classes:,} classes",
            "Use occamkit.TableModel, which picks models that suit the size, "
            "or BayesianLogisticRegression.",
        )
