"""A lone linear or logistic model: an equation that gives its predictions, and holds no rows."""

from occamkit.workflow.equation._coefficients import read_equation
from occamkit.workflow.equation._comparison import compare_fits
from occamkit.workflow.equation._fixed_encoder import with_fixed_fills
from occamkit.workflow.equation._recipe import at_the_mode, is_equation
from occamkit.workflow.equation._sharing import forget_sums, insights_to_share, notes_to_share
from occamkit.workflow.equation._words import (
    comparison_sentences,
    equation_notes,
    equation_tables,
    formula,
)

__all__ = [
    "at_the_mode",
    "compare_fits",
    "comparison_sentences",
    "equation_notes",
    "equation_tables",
    "forget_sums",
    "formula",
    "insights_to_share",
    "is_equation",
    "notes_to_share",
    "read_equation",
    "with_fixed_fills",
]
