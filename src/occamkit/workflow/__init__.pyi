from . import equation, insights, suggest
from ._embedding import Embedding, embed_table
from ._embedding_inputs import ColumnUse
from ._evaluation import CandidateResult, HeldOut
from ._imputation import Imputation, impute_table
from ._model import TableModel
from ._summary import evaluation_sentences

__all__ = [
    "CandidateResult",
    "ColumnUse",
    "Embedding",
    "HeldOut",
    "Imputation",
    "TableModel",
    "embed_table",
    "equation",
    "evaluation_sentences",
    "impute_table",
    "insights",
    "suggest",
]
