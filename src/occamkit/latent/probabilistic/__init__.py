"""Probabilistic PCA and its relatives, which all accept missing values."""
