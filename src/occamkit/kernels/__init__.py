"""Covariance functions, shared by every kernel machine."""

from occamkit.kernels._algebra import Constant, Product, Sum
from occamkit.kernels._base import Gradients, Kernel, Pullback
from occamkit.kernels._columnwise import Interactions, MixedMatern, TreeLike
from occamkit.kernels._discrete import SetKernel, SpectrumKernel
from occamkit.kernels._dot_product import Linear, Polynomial
from occamkit.kernels._inner_product import InnerProduct, Sigmoid
from occamkit.kernels._maps import BasisKernel, Mapped, Modulated
from occamkit.kernels._periodic import Periodic
from occamkit.kernels._quadratic_form import QuadraticForm
from occamkit.kernels._stationary import RBF, Exponential, Matern, RationalQuadratic
from occamkit.kernels._supplied import FunctionKernel, Precomputed
from occamkit.kernels._validity import is_positive_semidefinite
from occamkit.kernels._wrappers import Exp, OnColumns, Power

__all__ = [
    "RBF",
    "BasisKernel",
    "Constant",
    "Exp",
    "Exponential",
    "FunctionKernel",
    "Gradients",
    "InnerProduct",
    "Interactions",
    "Kernel",
    "Linear",
    "Mapped",
    "Matern",
    "MixedMatern",
    "Modulated",
    "OnColumns",
    "Periodic",
    "Polynomial",
    "Power",
    "Precomputed",
    "Product",
    "Pullback",
    "QuadraticForm",
    "RationalQuadratic",
    "SetKernel",
    "Sigmoid",
    "SpectrumKernel",
    "Sum",
    "TreeLike",
    "is_positive_semidefinite",
]
