"""Logs of decisions: holding them, collecting them, and scoring a policy by running it."""

from occamkit.rl.experience._choices import as_function, check_actions
from occamkit.rl.experience._episodes import Evaluation, collect, evaluate
from occamkit.rl.experience._transitions import Transitions, as_states

__all__ = [
    "Evaluation",
    "Transitions",
    "as_function",
    "as_states",
    "check_actions",
    "collect",
    "evaluate",
]
