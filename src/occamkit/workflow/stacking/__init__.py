"""Folds, cross-fitting, and the held-out scores."""
