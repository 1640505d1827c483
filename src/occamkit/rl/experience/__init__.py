"""Logs of decisions: holding them, collecting them, and scoring a policy by running it."""

from occamkit.rl.experience._allowed import allowed_by_state, best_allowed, restrict
from occamkit.rl.experience._choices import (
    as_available,
    as_function,
    check_actions,
    chooser,
    restrictions,
)
from occamkit.rl.experience._episodes import Evaluation, collect, evaluate
from occamkit.rl.experience._transitions import Transitions, as_states

__all__ = [
    "Evaluation",
    "Transitions",
    "allowed_by_state",
    "as_available",
    "as_function",
    "as_states",
    "best_allowed",
    "check_actions",
    "chooser",
    "collect",
    "evaluate",
    "restrict",
    "restrictions",
]
