"""Folds, cross-fitting, and the ensemble that is made from held-out predictions."""
