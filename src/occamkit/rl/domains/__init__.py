"""The domains of the lectures."""

import importlib
from typing import Any

_HOMES = {
    "GridWorld": "_grid_world",
    "RecyclingRobot": "_recycling_robot",
    "ChainWalk": "_chain_walk",
    "LoadBalancing": "_load_balancing",
    "Pendulum": "_pendulum",
    "Bicycle": "_bicycle",
    "MountainCar": "_mountain_car",
    "Acrobot": "_acrobot",
    "Tetris": "_tetris",
    "Othello": "_othello",
    "Soccer": "_soccer",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"occamkit.rl.domains.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'occamkit.rl.domains' has no attribute {name!r}")
