"""Sequential decisions: planning with a model, and learning from a log or a simulator."""

import importlib
from typing import Any

_NAMES = {
    "_simulator": ("Simulator",),
    "experience": ("Transitions", "collect", "evaluate"),
    "planning": ("FiniteMDP", "MDPSimulator", "Solution", "evaluate_policy", "solve"),
    "batch": ("LSPI", "LSTD", "LSTDQ", "BinaryActionSearch"),
    "online": ("ADP", "MonteCarlo", "QLearning", "SARSA", "TD", "TileCoding"),
    "rollout": ("RCPI",),
    "games": ("MinimaxLSPI", "MinimaxQ"),
    "gym": ("from_gymnasium", "to_gymnasium"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "domains":
        return importlib.import_module("occamkit.rl.domains")
    if name in _HOMES:
        return getattr(importlib.import_module(f"occamkit.rl.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'occamkit.rl' has no attribute {name!r}")
