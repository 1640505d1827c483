"""PCA and kernel PCA, beside scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import svdvals
from sklearn import decomposition as peer
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer, scale

from benchmarks.harness import best_time, goal, heading, row
from occamkit.latent import PCA, KernelPCA

N_COMPONENTS = 10


def run() -> Iterator[bool]:
    yield from linear(100_000, 300)
    yield from kernel(5000, n_components=2)
    yield from kernel(5000, N_COMPONENTS)


def linear(n: int, d: int) -> Iterator[bool]:
    heading(f"PCA, {n:,} x {d}, {N_COMPONENTS} components")
    X = np.random.default_rng(0).normal(size=(n, d))
    exact = svdvals(X - X.mean(axis=0))[:N_COMPONENTS] ** 2 / (n - 1)
    ours, theirs = PCA(N_COMPONENTS), peer.PCA(N_COMPONENTS)
    times = []
    for name, model in (("occamkit", ours), ("scikit-learn", theirs)):
        times.append(best_time(partial(model.fit, X))[0])
        error = np.abs(model.explained_variance_ / exact - 1).max()
        row(name, times[-1], f"variances within {error:.1e} of an SVD's")
    yield from goals(times, ours.components_.T, theirs.components_.T)


def kernel(n: int, n_components: int) -> Iterator[bool]:
    heading(f"Kernel PCA, RBF, n = {n:,}, {n_components} components")
    X = scale(make_friedman1(n, 10, noise=1, random_state=0)[0])
    centered = KernelCenterer().fit_transform(rbf_kernel(X))
    ours = KernelPCA(n_components, kernel="rbf")
    theirs = peer.KernelPCA(n_components, kernel="rbf", eigen_solver="arpack", random_state=0)
    times = []
    for name, model in (("occamkit", ours), ("scikit-learn (ARPACK)", theirs)):
        times.append(best_time(partial(model.fit, X))[0])
        vectors = model.eigenvectors_
        residual = np.linalg.norm(centered @ vectors / model.eigenvalues_ - vectors, axis=0).max()
        row(name, times[-1], f"relative residual {residual:.1e}")
    yield from goals(times, ours.eigenvectors_, theirs.eigenvectors_)


def goals(times: list[float], ours: np.ndarray, theirs: np.ndarray) -> Iterator[bool]:
    signs = np.sign(np.sum(ours * theirs, axis=0))
    difference = np.linalg.norm(ours * signs - theirs, axis=0).max()
    yield goal("unit eigenvectors' distance from scikit-learn's", difference, at_most=1e-8)
    yield goal("time over scikit-learn's", times[0] / times[1], at_most=1.2)
