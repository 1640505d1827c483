from ._explain import explain as explain
from ._results import Curves, Effect, Importance, Insights, OddRow
from ._results import PicturedRow as PicturedRow

__all__ = ["Curves", "Effect", "Importance", "Insights", "OddRow"]
