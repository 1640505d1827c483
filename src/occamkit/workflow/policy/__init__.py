"""From a table of past decisions to a policy."""

from occamkit.workflow.policy._log import DecisionLog, read_log
from occamkit.workflow.policy._policy import TablePolicy
from occamkit.workflow.policy._rules import Rule

__all__ = ["DecisionLog", "Rule", "TablePolicy", "read_log"]
