"""The domains of the lectures."""

import importlib
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from occamkit.rl.domains._acrobot import Acrobot
    from occamkit.rl.domains._bicycle import Bicycle
    from occamkit.rl.domains._chain_walk import ChainWalk
    from occamkit.rl.domains._grid_world import GridWorld
    from occamkit.rl.domains._load_balancing import LoadBalancing
    from occamkit.rl.domains._mountain_car import MountainCar
    from occamkit.rl.domains._othello import Othello
    from occamkit.rl.domains._othello_player import OthelloPlayer
    from occamkit.rl.domains._pendulum import Pendulum
    from occamkit.rl.domains._recycling_robot import RecyclingRobot
    from occamkit.rl.domains._satisfiability import Satisfiability
    from occamkit.rl.domains._selection import Selection
    from occamkit.rl.domains._sliding_puzzle import SlidingPuzzle
    from occamkit.rl.domains._soccer import Soccer
    from occamkit.rl.domains._sorting import Sorting
    from occamkit.rl.domains._tetris import Tetris
    from occamkit.rl.domains._tetris_player import TetrisPlayer

__all__ = [
    "Acrobot",
    "Bicycle",
    "ChainWalk",
    "GridWorld",
    "LoadBalancing",
    "MountainCar",
    "Othello",
    "OthelloPlayer",
    "Pendulum",
    "RecyclingRobot",
    "Satisfiability",
    "Selection",
    "SlidingPuzzle",
    "Soccer",
    "Sorting",
    "Tetris",
    "TetrisPlayer",
]


def __getattr__(name: str) -> Any:
    """Load a domain on first use, from the file of its name: GridWorld from _grid_world."""
    if name in __all__:
        module = re.sub("([A-Z])", r"_\1", name).lower()
        return getattr(importlib.import_module(f"occamkit.rl.domains.{module}"), name)
    raise AttributeError(f"module 'occamkit.rl.domains' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
