"""Covariance functions, shared by every kernel machine."""

from occamkit.kernels._algebra import Constant, Product, Sum
from occamkit.kernels._base import Gradients, Kernel, Pullback
from occamkit.kernels._dot_product import Linear, Polynomial
from occamkit.kernels._periodic import Periodic
from occamkit.kernels._stationary import RBF, Exponential, Matern, RationalQuadratic

__all__ = [
    "RBF",
    "Constant",
    "Exponential",
    "Gradients",
    "Kernel",
    "Linear",
    "Matern",
    "Periodic",
    "Polynomial",
    "Product",
    "Pullback",
    "RationalQuadratic",
    "Sum",
]
