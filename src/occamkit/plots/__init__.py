"""Figures of predictions and rows. Each takes arrays and an optional `ax`, and returns the axes.

Only a call without `ax` uses pyplot, to make a new figure.
"""

from occamkit.plots._confusion import confusion_matrix
from occamkit.plots._coverage import interval_coverage
from occamkit.plots._embedding import embedding_scatter
from occamkit.plots._predictions import predicted_against_observed
from occamkit.plots._reliability import reliability

__all__ = [
    "confusion_matrix",
    "embedding_scatter",
    "interval_coverage",
    "predicted_against_observed",
    "reliability",
]
