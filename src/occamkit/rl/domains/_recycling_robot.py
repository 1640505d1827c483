"""The recycling robot."""

import numpy as np

from occamkit.rl.planning import FiniteMDP, MDPSimulator

_HIGH, _LOW = range(2)
_SEARCH, _WAIT, _RECHARGE = range(3)


class RecyclingRobot(MDPSimulator):
    """A robot that collects cans on a battery.

    States: the battery is high (0, the start) or low (1).
    Actions: search pays 5. It drains a high battery to low with probability 0.2, and a low one
    flat with probability 0.4, when the robot is carried to its charger and gets -3 instead.
    Wait pays 1. Recharge pays nothing, and is available only when the battery is low.
    No episode ends.
    """

    def __init__(self, *, discount: float = 0.9) -> None:
        transitions, rewards = np.zeros((2, 2, 3, 2))
        for state, action, reached, chance, reward in (
            (_HIGH, _SEARCH, _HIGH, 0.8, 5),
            (_HIGH, _SEARCH, _LOW, 0.2, 5),
            (_HIGH, _WAIT, _HIGH, 1, 1),
            (_LOW, _SEARCH, _LOW, 0.6, 5),
            (_LOW, _SEARCH, _HIGH, 0.4, -3),
            (_LOW, _WAIT, _LOW, 1, 1),
            (_LOW, _RECHARGE, _HIGH, 1, 0),
        ):
            transitions[state, action, reached] = chance
            rewards[state, action, reached] = reward
        mdp = FiniteMDP(
            transitions,
            rewards,
            discount,
            available=transitions.any(axis=2),
            state_names=("high", "low"),
            action_names=("search", "wait", "recharge"),
        )
        super().__init__(mdp, _HIGH)
