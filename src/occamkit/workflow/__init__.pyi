from . import insights, suggest
from ._estimators import TableClassifier, TableRegressor
from ._model import TableModel
from .embed._embedding import Embedding, embed_table
from .embed._inputs import ColumnUse
from .impute._imputation import Imputation, impute_table
from .stacking._scores import CandidateResult, HeldOut

__all__ = [
    "CandidateResult",
    "ColumnUse",
    "Embedding",
    "HeldOut",
    "Imputation",
    "TableClassifier",
    "TableModel",
    "TableRegressor",
    "embed_table",
    "impute_table",
    "insights",
    "suggest",
]
