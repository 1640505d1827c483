"""A simulator as a Gymnasium environment."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from occamkit._arrays import as_input_errors
from occamkit._checks import check_count
from occamkit.errors import InputError, InputTypeError
from occamkit.rl._simulator import Simulator, require_one_player, take_step

# A simulator's `low` and `high` are not limits. This is Gymnasium's usual stand-in for none.
_UNBOUNDED = float(np.finfo(np.float32).max)


def to_gymnasium(domain: Simulator, *, max_steps: int | None = None) -> gymnasium.Env:
    """Return a simulator as an environment, truncated after `max_steps` (None: the domain's).

    A finite domain's observation is the index of its state. `info["action_mask"]` marks the
    available actions. Gymnasium lets an agent choose any, so an unavailable one is replaced by the
    available one of nearest index, and `info["action"]` is the one taken.
    """
    if not isinstance(domain, Simulator):
        raise InputTypeError(
            f"to_gymnasium takes a single-agent rl.Simulator, not a {type(domain).__name__}. "
            "Wrap a FiniteMDP in rl.MDPSimulator."
        )
    require_one_player(domain)
    max_steps = domain.max_steps if max_steps is None else max_steps
    check_count(max_steps=max_steps)
    return _Environment(domain, max_steps)


class _Environment(gymnasium.Env):
    def __init__(self, domain: Simulator, max_steps: int) -> None:
        self.domain, self.max_steps = domain, max_steps
        self.action_space = spaces.Discrete(domain.n_actions)
        if domain.action_range is not None:
            low, high = np.array(domain.action_range, dtype=np.float64).reshape(2, -1)
            self.action_space = spaces.Box(low, high, dtype=np.float64)
        if hasattr(domain, "n_states"):
            self.observation_space = spaces.Discrete(domain.n_states)
        else:
            self.observation_space = spaces.Box(
                -_UNBOUNDED, _UNBOUNDED, (len(domain.low),), np.float64
            )
        self.spec = EnvSpec(
            f"occamkit/{type(domain).__name__}-v0",
            entry_point=partial(_Environment, domain, max_steps),
            max_episode_steps=max_steps,
        )
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self.domain.start(1, self.np_random)
        self._steps, self._running = 0, True
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        taken = self._checked(action)
        self._state, rewards, ended = take_step(
            self.domain, self._state, np.array([taken]), self.np_random
        )
        self._steps += 1
        terminated = bool(ended[0])
        self._running = not terminated
        observation, info = self._observe()
        truncated = not terminated and bool(self._steps >= self.max_steps)
        return observation, float(rewards[0]), terminated, truncated, info | {"action": taken}

    def _checked(self, action: Any) -> Any:
        limits = self.domain.action_range
        if limits is not None:
            with as_input_errors():
                amounts = np.array(action, dtype=np.float64).reshape(np.shape(limits[0]))
            if not np.isfinite(amounts).all():
                raise InputError(f"The action must be finite, not {action!r}.")
            return np.clip(amounts, *limits)
        if not self.action_space.contains(action):
            last = self.domain.n_actions - 1
            raise InputError(f"The action must be a whole number from 0 to {last}, not {action!r}.")
        return int(self._allowed[np.abs(self._allowed - int(action)).argmin()])

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        mask = self.domain.available(self._state)[0]
        self._allowed = np.flatnonzero(mask)
        finite = isinstance(self.observation_space, spaces.Discrete)
        state = self._state[0]
        observation = int(state[0]) if finite else state.astype(np.float64)
        if self.domain.action_range is not None:
            return observation, {}
        return observation, {"action_mask": mask.astype(np.int8)}
