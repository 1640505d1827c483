"""From a table to a checked model."""

from occamkit.workflow._evaluation import CandidateResult, HeldOut
from occamkit.workflow._model import TableModel
from occamkit.workflow._summary import evaluation_sentences

__all__ = ["CandidateResult", "HeldOut", "TableModel", "evaluation_sentences"]
