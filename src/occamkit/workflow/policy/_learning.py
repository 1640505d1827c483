"""Learning from a log, and from a part of it so that the rest can judge the result."""

from typing import Any

import numpy as np

from occamkit._quiet import quiet
from occamkit._types import Indices
from occamkit.errors import ConvergenceWarning, DataWarning, InputError
from occamkit.rl.batch import LSPI
from occamkit.rl.experience import Transitions
from occamkit.workflow.policy._log import DecisionLog
from occamkit.workflow.policy._value import no_value, policy_value

_PARTS = 3


def learn(steps: Transitions, discount: float) -> LSPI:
    # The agent's warnings name numbers and arguments; `fit_log` gives them in the log's terms.
    with quiet(DataWarning, "The log does not cover"), quiet(ConvergenceWarning):
        return LSPI(discount=discount, max_iter=200).fit(steps)


def check_on_a_part(log: DecisionLog, saved: Indices, discount: float) -> dict[str, Any]:
    """Learn a trial policy without a third of the log, and value it on that third."""
    steps = log.transitions
    episodes, numbers, lengths = np.unique(steps.episodes, return_inverse=True, return_counts=True)
    drawn = np.random.default_rng(0).permutation(len(episodes))[: len(episodes) // _PARTS]
    held, part = np.isin(numbers, drawn), f"{len(drawn):,} of the {len(episodes):,} episodes"
    # Too few or too unequal episodes cannot be parted fairly, but their steps can.
    if not 0.5 < _PARTS * held.mean() < 1.5:
        to_go = np.cumsum(lengths)[numbers] - np.arange(len(steps))
        held, part = to_go <= lengths[numbers] // _PARTS, "the last third of each episode"
    result, same = no_value(log, discount, "there are too few steps to hold any out.", []), None
    if held.any():
        try:
            trial = learn(steps[~held], discount)
        except InputError as error:
            result["reason"] = f"no policy can be learned from the remaining steps. {error}"
        else:
            result = policy_value(log.take(held), trial.predict, discount, [])
            same = float(np.mean(trial.predict(steps.states) == saved))
    return result | {"part": part, "same_as_saved": same}
