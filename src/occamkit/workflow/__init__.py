"""From a table to a checked model."""

from occamkit.workflow._embedding import ColumnUse, Embedding, embed_table
from occamkit.workflow._evaluation import CandidateResult, HeldOut
from occamkit.workflow._imputation import Imputation, impute_table
from occamkit.workflow._model import TableModel
from occamkit.workflow._summary import evaluation_sentences

__all__ = [
    "CandidateResult",
    "ColumnUse",
    "Embedding",
    "HeldOut",
    "Imputation",
    "TableModel",
    "embed_table",
    "evaluation_sentences",
    "impute_table",
]
