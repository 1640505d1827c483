"""What a checked model says of its table: which inputs matter, how, and which rows look wrong."""

from occamkit.workflow.insights._explain import explain
from occamkit.workflow.insights._results import Effect, Importance, Insights, OddRow

__all__ = ["Effect", "Importance", "Insights", "OddRow", "explain"]
