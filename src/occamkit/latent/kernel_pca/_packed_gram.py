"""A kernel matrix so large that reading it is the main cost, and its leading eigenpairs."""

import numpy as np
from scipy.linalg import eigh, qr

from occamkit._estimator._kernel_inputs import Points
from occamkit._jit import compiled
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.kernels import Kernel
from occamkit.latent._leading_eigenpairs import Product

_PANEL_ROWS, _TILE_COLUMNS = 256, 512
# Four products cost about as much as one, while the processor waits for the matrix.
_WIDTH = 4
_MOST_STEPS = 100
# Shares of the largest eigenvalue: a residual that is rounding, and a gap that is a tie.
_ROUNDING, _TIE = 1e-14, 1e-9


class PackedGram:
    """k(X, X) in half the memory: panels of rows, each from the diagonal to the last column."""

    def __init__(self, kernel: Kernel, X: Points) -> None:
        self.size = n = len(X)
        self._panels = []
        for top in range(0, n, _PANEL_ROWS):
            own = X[top : top + _PANEL_ROWS]
            panel = np.empty((len(own), n - top))
            panel[:, : len(own)] = kernel.forward(own, own)[0]
            for left in range(len(own), n - top, _TILE_COLUMNS):
                others = X[top + left : top + left + _TILE_COLUMNS]
                panel[:, left : left + len(others)] = kernel.forward(others, own)[0].T
            self._panels.append(panel)

    def diagonal(self) -> Array:
        return np.concatenate([panel.diagonal() for panel in self._panels])

    def times(self, vectors: Array) -> Array:
        """Return the product with a vector (n,) or with columns (n, k)."""
        rows = np.ascontiguousarray(np.atleast_2d(vectors.T))
        images = np.zeros_like(rows)
        for panel in self._panels:
            _add_products(panel, rows, images)
        return images.T.reshape(vectors.shape)


def block_eigenpairs(
    product: Product, n: int, count: int, rng: np.random.Generator, tol: float
) -> tuple[Array, Array] | None:
    """As `lanczos_eigenpairs`, by products with blocks of columns. None if it is in doubt."""
    most = _WIDTH * _MOST_STEPS
    if count > _MOST_STEPS:
        return None
    basis, projected = np.empty((n, most), order="F"), np.zeros((most, most))
    block = qr(rng.normal(size=(n, _WIDTH)), mode="economic")[0]
    for size in range(_WIDTH, most + 1, _WIDTH):
        newest, known = slice(size - _WIDTH, size), basis[:, :size]
        basis[:, newest] = block
        image = product(block)
        projected[:size, newest] = overlap = matmul(known.T, image)
        block, link = qr(image - matmul(known, overlap), mode="economic")
        if size >= count:
            values, weights = eigh(projected[:size, :size], lower=False)
            unit = np.abs(values).max()
            values, weights = values[::-1][:count], weights[:, ::-1][:, :count]
            residuals = np.linalg.norm(link @ weights[newest], axis=0)
            if (residuals <= np.maximum(tol * np.abs(values), _ROUNDING * unit)).all():
                # A block finds only as many copies of an eigenvalue as it has vectors.
                gaps = values[: 1 - _WIDTH] - values[_WIDTH - 1 :]
                if (gaps <= max(_TIE, tol) * unit).any():
                    return None
                return values.copy(), np.asfortranarray(matmul(known, weights))
        # A second pass restores the orthogonality that cancellation took, unless nothing is left.
        block, kept = qr(block - matmul(known, matmul(known.T, block)), mode="economic")
        if np.abs(kept.diagonal()).min() < 0.5:
            break
    return None


@compiled(nogil=True, fastmath={"reassoc", "contract"})
def _add_products(panel: Array, vectors: Array, images: Array) -> None:
    """Add the part that a panel and its mirror image have in the products with `vectors` (k, n)."""
    height, width = panel.shape
    offset = vectors.shape[1] - width
    for top in range(0, height, 4):
        stop = min(top + 4, height)
        for k in range(len(vectors)):
            for i in range(top, stop):
                for j in range(top, stop):
                    images[k, offset + i] += panel[i, j] * vectors[k, offset + j]
        # Four rows of this length stay in the first-level cache for all the vectors.
        for left in range(stop, width, 512):
            part, places = slice(left, left + 512), slice(offset + left, offset + left + 512)
            a, b = panel[top, part], panel[top + 1, part]
            c, d = panel[top + 2, part], panel[top + 3, part]
            for k in range(len(vectors)):
                x, y = vectors[k, places], images[k, places]
                xa, xb, xc, xd = vectors[k, offset + top : offset + stop]
                ya = yb = yc = yd = 0.0
                for j in range(len(x)):
                    ya += a[j] * x[j]
                    yb += b[j] * x[j]
                    yc += c[j] * x[j]
                    yd += d[j] * x[j]
                    y[j] += a[j] * xa + b[j] * xb + c[j] * xc + d[j] * xd
                for i, total in enumerate((ya, yb, yc, yd)):
                    images[k, offset + top + i] += total
