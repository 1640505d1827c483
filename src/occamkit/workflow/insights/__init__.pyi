from ._explain import explain as explain
from ._results import Effect, Importance, Insights, OddRow

__all__ = ["Effect", "Importance", "Insights", "OddRow"]
