"""Logs of decisions: holding them, collecting them, and scoring a policy by running it."""

from occamkit.rl.experience._episodes import Evaluation, collect, evaluate
from occamkit.rl.experience._transitions import Transitions

__all__ = [
    "Evaluation",
    "Transitions",
    "collect",
    "evaluate",
]
