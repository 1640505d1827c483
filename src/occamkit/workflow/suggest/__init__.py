"""The next experiments to run, given a fitted TableModel."""

from occamkit.workflow.suggest._region import Region
from occamkit.workflow.suggest._suggest import suggest

__all__ = ["Region", "suggest"]
