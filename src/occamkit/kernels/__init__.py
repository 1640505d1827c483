"""Covariance functions, shared by every kernel machine."""

from occamkit.kernels._algebra import Constant, Product, Sum
from occamkit.kernels._base import Gradients, Kernel, Pullback
from occamkit.kernels._dot_product import Linear, Polynomial
from occamkit.kernels._inner_product import InnerProduct, Sigmoid
from occamkit.kernels._periodic import Periodic
from occamkit.kernels._stationary import RBF, Exponential, Matern, RationalQuadratic
from occamkit.kernels._supplied import FunctionKernel, Precomputed

__all__ = [
    "RBF",
    "Constant",
    "Exponential",
    "FunctionKernel",
    "Gradients",
    "InnerProduct",
    "Kernel",
    "Linear",
    "Matern",
    "Periodic",
    "Polynomial",
    "Precomputed",
    "Product",
    "Pullback",
    "RationalQuadratic",
    "Sigmoid",
    "Sum",
]
