"""Sequential decisions: planning with a model, and learning from a log or a simulator."""

import importlib
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from occamkit.rl import domains
    from occamkit.rl._simulator import Simulator
    from occamkit.rl.batch import LSPI, LSTD, LSTDQ, BinaryActionSearch
    from occamkit.rl.experience import Evaluation, Transitions, collect, evaluate
    from occamkit.rl.games import (
        GameSolution,
        MarkovGame,
        MinimaxLSPI,
        MinimaxQ,
        SimultaneousGame,
        alpha_beta,
        solve_game,
        solve_matrix_game,
    )
    from occamkit.rl.gym import from_gymnasium, to_gymnasium
    from occamkit.rl.online import (
        ADP,
        SARSA,
        TD,
        CountBonus,
        Differentiable,
        EpsilonGreedy,
        Geometric,
        Harmonic,
        MonteCarlo,
        QLearning,
        Softmax,
        TileCoding,
    )
    from occamkit.rl.planning import (
        METHODS,
        FiniteMDP,
        MDPSimulator,
        PolicyValues,
        Solution,
        evaluate_policy,
        solve,
    )
    from occamkit.rl.recursive import AlgorithmSelector, RecursiveProblem
    from occamkit.rl.rollout import RCPI, rollout_values

__all__ = [
    "ADP",
    "LSPI",
    "LSTD",
    "LSTDQ",
    "METHODS",
    "RCPI",
    "SARSA",
    "TD",
    "AlgorithmSelector",
    "BinaryActionSearch",
    "CountBonus",
    "Differentiable",
    "EpsilonGreedy",
    "Evaluation",
    "FiniteMDP",
    "GameSolution",
    "Geometric",
    "Harmonic",
    "MDPSimulator",
    "MarkovGame",
    "MinimaxLSPI",
    "MinimaxQ",
    "MonteCarlo",
    "PolicyValues",
    "QLearning",
    "RecursiveProblem",
    "Simulator",
    "SimultaneousGame",
    "Softmax",
    "Solution",
    "TileCoding",
    "Transitions",
    "alpha_beta",
    "collect",
    "domains",
    "evaluate",
    "evaluate_policy",
    "from_gymnasium",
    "rollout_values",
    "solve",
    "solve_game",
    "solve_matrix_game",
    "to_gymnasium",
]

# Everything loads on first use, so that planning does not wait for the learners' imports.
_NAMES = {
    "_simulator": ("Simulator",),
    "batch": ("LSPI", "LSTD", "LSTDQ", "BinaryActionSearch"),
    "experience": ("Evaluation", "Transitions", "collect", "evaluate"),
    "games": (
        "GameSolution",
        "MarkovGame",
        "MinimaxLSPI",
        "MinimaxQ",
        "SimultaneousGame",
        "alpha_beta",
        "solve_game",
        "solve_matrix_game",
    ),
    "gym": ("from_gymnasium", "to_gymnasium"),
    "online": (
        "ADP",
        "SARSA",
        "TD",
        "CountBonus",
        "Differentiable",
        "EpsilonGreedy",
        "Geometric",
        "Harmonic",
        "MonteCarlo",
        "QLearning",
        "Softmax",
        "TileCoding",
    ),
    "planning": (
        "METHODS",
        "FiniteMDP",
        "MDPSimulator",
        "PolicyValues",
        "Solution",
        "evaluate_policy",
        "solve",
    ),
    "recursive": ("AlgorithmSelector", "RecursiveProblem"),
    "rollout": ("RCPI", "rollout_values"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "domains":
        return importlib.import_module("occamkit.rl.domains")
    if name in _HOMES:
        return getattr(importlib.import_module(f"occamkit.rl.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'occamkit.rl' has no attribute {name!r}")


def __dir__() -> list[str]:
    # help() reads every listed name, and would fail on those of a missing extra.
    return sorted(name for name in __all__ if name not in _NAMES["gym"] or find_spec("gymnasium"))
