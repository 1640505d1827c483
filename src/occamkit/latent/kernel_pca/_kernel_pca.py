"""Principal component analysis in the feature space of a kernel."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from occamkit import _checks
from occamkit._checks import forget_fit
from occamkit._estimator import _kernel_inputs as inputs
from occamkit._estimator._fitting import threads_by_size
from occamkit._estimator._kernel_blocks import kernel_blocks
from occamkit._estimator._kernel_inputs import Points
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError, NumericalError
from occamkit.kernels import RBF, Kernel
from occamkit.kernels._parameters import KernelParametersMixin
from occamkit.latent._leading_eigenpairs import lanczos_pays
from occamkit.latent._projection import Projection
from occamkit.latent._scores import check_scores
from occamkit.latent.kernel_pca import _kernel_arguments as arguments
from occamkit.latent.kernel_pca._kernel_axes import Lanczos, exact_axes, nystrom_axes, project
from occamkit.latent.kernel_pca._preimages import nearest_preimages

_SOLVERS = ("auto", "dense", "arpack", "randomized")


class KernelPCA(KernelParametersMixin, Projection):
    """Principal component analysis with a kernel, which finds curved directions of variation.

    It takes the arguments of scikit-learn's `KernelPCA`. The scores of x are (k(x, `X_fit_`) -
    `kernel_means_`) @ `axis_coef_`.

    Parameters
    ----------
    n_components : how many components to keep. None keeps all that have any variance.
    kernel : a kernel of `occamkit.kernels` or of `sklearn.gaussian_process.kernels`, one of
        scikit-learn's names, "precomputed", or a function of two single points. If an occamkit
        kernel has no length scale, all columns get the same one, from the data.
    gamma, degree, coef0 : the parameters of the named kernels, as in scikit-learn.
    kernel_params : further keyword arguments for a kernel that is a function.
    n_landmarks : approximate the kernel through this many random rows (Nystrom's method), so that
        time grows only in proportion to the rows. None gives the exact result.
    fit_inverse_transform, alpha : learn `inverse_transform` by kernel ridge regression, with the
        penalty `alpha`. Otherwise it searches for the input whose features are nearest.
    eigen_solver : "dense", or Lanczos iteration ("arpack" or "randomized"). "auto" chooses by size.
    tol, max_iter : the accuracy of the Lanczos iteration (0 is full precision), and its limit on
        restarts.
    remove_zero_eig : drop components without variance, even if `n_components` asks for them.
    random_state : the seed that chooses the landmarks. None is the same as 0.
    iterated_power, copy_X, n_jobs : accepted as in scikit-learn, but have no effect.

    Examples
    --------
    >>> from occamkit.latent import KernelPCA
    >>> X = [[0.0], [0.1], [5.0], [5.1]]
    >>> KernelPCA(1, kernel="rbf").fit_transform(X).round(2).ravel().tolist()
    [0.71, 0.71, -0.71, -0.71]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | str | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_landmarks: int | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Seed = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_landmarks = n_landmarks
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs

    @threads_by_size
    def fit(self, X: Any, y: object = None) -> Self:
        """Find the axes. X is rows of numbers, or whatever points the kernel takes."""
        self._check_arguments()
        forget_fit(self)
        X = _dense(inputs.check_training_points(self, self.kernel, X, accept_sparse="csr"))
        if (n := len(X)) == 1:
            raise InputError("X has 1 sample, but a variance needs at least two rows.")
        precomputed = self.__sklearn_tags__().input_tags.pairwise
        columns = X[:, :-1] if precomputed else X
        gamma = inputs.resolve_gamma(self.gamma, columns) if X.ndim == 2 else None
        kernel = self._given_kernel(X, gamma)
        kernel = arguments.about_the_mean(arguments.with_common_scale(kernel, X), X)
        if self.fit_inverse_transform:
            _require_columns(kernel, X)
        rng = self._rng()
        landmarks = self._choose_landmarks(n, rng)
        count = min(self.n_components or n, len(landmarks))
        if len(landmarks) < n:
            axes = nystrom_axes(kernel, X, X[landmarks], count)
        else:
            lanczos = Lanczos(rng, self.tol, self.max_iter)
            axes = exact_axes(kernel, X, count, lanczos if self._truncates(n, count) else None)
        if self.remove_zero_eig or self.n_components is None:
            count = int(np.count_nonzero(axes.eigenvalues))
        values, vectors = axes.eigenvalues[:count].copy(), axes.eigenvectors[:, :count].copy()
        if self.fit_inverse_transform:
            self._learn_inverse(vectors[landmarks] * np.sqrt(values), X[landmarks], gamma)
        self.kernel_, self.gamma_ = kernel, gamma
        self.n_components_, self.eigenvalues_, self.eigenvectors_ = count, values, vectors
        self.landmark_indices_, self.X_fit_ = landmarks, columns[landmarks]
        self.axis_coef_, self.mean_coef_ = axes.coef[:, :count].copy(), axes.mean_coef
        self.kernel_means_ = axes.means
        return self

    @threads_by_size
    def fit_transform(self, X: Any, y: object = None) -> Array:
        """Fit, and return the scores (n, k) of the same rows."""
        self.fit(X)
        return self.eigenvectors_ * np.sqrt(self.eigenvalues_)

    def transform(self, X: Any) -> Array:
        """Return the scores (n, k), centred on the training rows' mean in feature space."""
        X = _dense(inputs.check_new_points(self, X, accept_sparse="csr"))
        kernel, points = self.kernel_, self.X_fit_
        if kernel.point_kind == "precomputed":
            # Of a training point, such a kernel reads only the index.
            points = self.landmark_indices_[:, None].astype(np.float64)
        return project(kernel, X, points, self.kernel_means_, self.axis_coef_)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return rows (n, d) whose features have about these scores, and little else."""
        scores, kernel = check_scores(self, X), self.kernel_
        if hasattr(self, "dual_coef_"):
            blocks = kernel_blocks(self.inverse_kernel_, scores, self.X_transformed_fit_)
            return np.vstack([matmul(block, self.dual_coef_) for _, block in blocks])
        _require_columns(kernel, self.X_fit_)
        return nearest_preimages(kernel, self.X_fit_, self.mean_coef_, self.axis_coef_, scores)

    def __sklearn_tags__(self) -> Any:
        tags = inputs.with_kernel_tags(super().__sklearn_tags__(), self.kernel)
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _check_arguments(self) -> None:
        counts = {name: getattr(self, name) for name in ("n_components", "n_landmarks", "max_iter")}
        _checks.check_count(**{name: value for name, value in counts.items() if value is not None})
        _checks.check_non_negative(alpha=self.alpha, tol=self.tol)
        _checks.check_choice("eigen_solver", self.eigen_solver, _SOLVERS)
        self._check_options("fit_inverse_transform", "remove_zero_eig", "copy_X")
        if self.n_landmarks and (self.n_components or 0) > self.n_landmarks:
            raise InputError(
                f"n_components={self.n_components} needs at least as many landmarks, but "
                f"n_landmarks={self.n_landmarks}. Raise n_landmarks."
            )

    def _given_kernel(self, X: Points, gamma: float | None) -> Kernel:
        return inputs.as_pairwise_kernel(
            self.kernel,
            X,
            gamma=self.gamma if isinstance(self.kernel, Kernel) else gamma,
            degree=self.degree,
            coef0=self.coef0,
            kernel_params=self.kernel_params,
        )

    def _choose_landmarks(self, n: int, rng: np.random.Generator) -> Indices:
        if self.n_landmarks is None or self.n_landmarks >= n:
            return np.arange(n)
        return np.sort(rng.choice(n, self.n_landmarks, replace=False))

    def _truncates(self, n: int, count: int) -> bool:
        if self.eigen_solver == "auto":
            return lanczos_pays(n, count)
        return self.eigen_solver != "dense" and count < n

    def _learn_inverse(self, scores: Array, X: Array, gamma: float | None) -> None:
        n = len(X)
        check_memory(3.0 * n * n, f"Learning the pre-images of {n:,} rows", "Set n_landmarks.")
        if not scores.size:
            raise InputError("No component has any variance, so there is no inverse to learn.")
        # A Kernel's length scales and columns belong to X, and mean nothing for the scores.
        kernel = RBF() if isinstance(self.kernel, Kernel) else self._given_kernel(scores, gamma)
        kernel = arguments.with_common_scale(kernel, scores)
        gram = kernel.forward(scores, scores)[0]
        gram[np.diag_indices(n)] += self.alpha
        try:
            self.dual_coef_ = linalg.solve(gram, X, assume_a="sym", overwrite_a=True)
        except linalg.LinAlgError as error:
            raise NumericalError(
                "The regression that learns inverse_transform is singular. Raise alpha."
            ) from error
        self.X_transformed_fit_, self.inverse_kernel_ = scores, kernel


def _dense(X: Any) -> Points:
    if not sparse.issparse(X):
        return X
    check_memory(3.0 * X.shape[0] * X.shape[1], "Making X dense", "Reduce it with PCA first.")
    return X.toarray()


def _require_columns(kernel: Kernel, X: Points) -> None:
    if not inputs.has_columns(kernel, X):
        raise InputError(
            "Pre-images, which inverse_transform returns, are rows of numbers, so a model "
            "fitted to strings, sets or a precomputed kernel has none. Fit to rows of "
            "numbers."
        )
