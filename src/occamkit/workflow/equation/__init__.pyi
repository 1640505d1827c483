from ._coefficients import read_equation
from ._comparison import compare_fits
from ._fixed_encoder import with_fixed_fills
from ._recipe import at_the_mode, is_equation
from ._sharing import forget_sums, insights_to_share, notes_to_share
from ._words import (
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
