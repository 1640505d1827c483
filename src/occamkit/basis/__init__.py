"""Basis functions: transformers that let a linear model fit a curve."""

from occamkit.basis._polynomial import Polynomial

__all__ = ["Polynomial"]
