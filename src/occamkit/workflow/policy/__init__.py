"""From a table of past decisions to a policy, and to its value."""

from occamkit.workflow.policy._log import DecisionLog, read_log
from occamkit.workflow.policy._mdp_table import TransitionTable as TransitionTable
from occamkit.workflow.policy._policy import TablePolicy
from occamkit.workflow.policy._rules import Rule
from occamkit.workflow.policy._words import value_sentences

__all__ = ["DecisionLog", "Rule", "TablePolicy", "read_log", "value_sentences"]
