"""Comparing and combining models."""

from occamkit.selection._stacking import stacking_weights

__all__ = ["stacking_weights"]
