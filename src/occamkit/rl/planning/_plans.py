"""Where a fixed list of actions leads, when nothing is observed on the way."""

import numpy as np
from numpy.typing import ArrayLike

from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError
from occamkit.rl._indices import as_indices
from occamkit.rl.planning._model import FiniteMDP
from occamkit.rl.planning._sampling import MDPSimulator


def execute_plan(mdp: FiniteMDP, plan: ArrayLike, start: ArrayLike) -> Array:
    """Return each state's probability (T + 1, S) before the T actions of `plan`, and after each.

    start : the first state, or each state's probability of being it.

    A terminal state keeps what reaches it, so its last entry is the chance of ending there.
    """
    if not isinstance(mdp, FiniteMDP):
        raise InputTypeError(f"mdp must be a FiniteMDP, not a {type(mdp).__name__}. Pass its mdp.")
    actions = as_indices(plan, mdp.n_actions, "action")
    check_memory((len(actions) + 1) * mdp.n_states, "Following this plan", "Shorten it.")
    chances = np.empty((len(actions) + 1, mdp.n_states))
    chances[0] = MDPSimulator(mdp, start).start_probabilities
    for step, action in enumerate(actions):
        here = chances[step]
        if (bad := np.flatnonzero((here > 0) & ~mdp.terminal & ~mdp.available[:, action])).size:
            raise InputError(
                f"Step {step} of the plan may reach {mdp.place(bad[0], action)}, which is "
                "unavailable. Change the plan, or use a policy."
            )
        chances[step + 1] = here @ mdp.transitions[action :: mdp.n_actions] + here * mdp.terminal
    return chances
