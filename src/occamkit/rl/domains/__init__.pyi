from ._acrobot import Acrobot
from ._bicycle import Bicycle
from ._chain_walk import ChainWalk
from ._grid_world import GridWorld
from ._load_balancing import LoadBalancing
from ._mountain_car import MountainCar
from ._othello import Othello
from ._othello_player import OthelloPlayer
from ._pendulum import Pendulum
from ._recycling_robot import RecyclingRobot
from ._satisfiability import Satisfiability
from ._selection import Selection
from ._sliding_puzzle import SlidingPuzzle
from ._soccer import Soccer
from ._sorting import Sorting
from ._tetris import Tetris
from ._tetris_player import TetrisPlayer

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
