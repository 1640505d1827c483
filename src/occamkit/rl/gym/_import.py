"""A Gymnasium environment as a domain."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from occamkit._checks import check_count, check_fraction
from occamkit._memory import check_memory
from occamkit._types import Array, Mask
from occamkit.errors import InputError, InputTypeError
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._choices import restrictions

# Where an environment has no time limit of its own.
_MAX_STEPS = 1000
# Environments write "no limit" as the largest float32.
_UNBOUNDED = 1e30


def from_gymnasium(
    env: gymnasium.Env | str,
    *,
    action_levels: int | None = None,
    discount: float = 0.99,
    action_mask: bool = True,
) -> "GymnasiumDomain":
    """Return an environment, or the one with this id, for `collect`, `evaluate` and the learners.

    Parameters
    ----------
    action_levels : for actions in a Box, how many evenly spaced values each dimension takes.
    discount : what learners use unless they are given their own.
    action_mask : whether to keep to the actions that `info["action_mask"]` allows.
    """
    check_fraction(discount=discount)
    if isinstance(env, str):
        try:
            env = gymnasium.make(env)
        except gymnasium.error.Error as error:
            raise InputError(f"Gymnasium cannot make {env!r}: {error}") from error
    if not isinstance(env, gymnasium.Env):
        raise InputTypeError(
            f"from_gymnasium takes one environment or its id, not a {type(env).__name__}."
        )
    return GymnasiumDomain(
        env, _list_actions(env.action_space, action_levels), discount, action_mask
    )


class GymnasiumDomain:
    """An environment whose episodes run one after another, each from a seeded reset.

    Attributes
    ----------
    actions : what the environment receives for each action index.
    low, high : (d,) the bounds of the states, infinite where there are none.
    sizes : (d,) how many values each state variable has, or None unless all are discrete.
    max_steps : the environment's time limit, or 1,000 if it has none.
    """

    def __init__(
        self, env: gymnasium.Env, actions: list[Any], discount: float, action_mask: bool
    ) -> None:
        self.env, self.actions, self.discount = env, actions, discount
        self.n_actions = len(actions)
        self.max_steps = getattr(env.spec, "max_episode_steps", None) or _MAX_STEPS
        low, high, discrete = _bounds(env.observation_space)
        self.low = np.where(low < -_UNBOUNDED, -np.inf, low)
        self.high = np.where(high > _UNBOUNDED, np.inf, high)
        self.sizes = (high - low + 1).astype(np.intp) if discrete.all() else None
        self._reads_masks = action_mask and isinstance(env.action_space, spaces.Discrete)
        self._masks: dict[bytes, Mask] = {}

    def state(self, observation: Any) -> Array:
        """Return an observation's numbers, unchanged, as one row (1, d)."""
        return _flatten(self.env.observation_space, observation)[None]

    def available(self, states: Array) -> Mask:
        """Return the actions that each state's last `action_mask` allowed; without one, all."""
        allowed = np.ones((len(states), self.n_actions), dtype=bool)
        for row, state in enumerate(np.asarray(states, dtype=np.float64) if self._masks else ()):
            allowed[row] = self._masks.get(state.tobytes(), True)
        return allowed

    def _observe(self, observation: Any, info: dict[str, Any]) -> Array:
        state = self.state(observation)
        if self._reads_masks and "action_mask" in info:
            mask = np.array(info["action_mask"], dtype=bool).ravel()
            if len(mask) != self.n_actions:
                raise InputError(f"action_mask has {len(mask)} flags for {self.n_actions} actions.")
            # A final state may allow nothing.
            if mask.any() and not mask.all():
                self._masks[state.tobytes()] = mask
            else:
                self._masks.pop(state.tobytes(), None)
        return state

    def reset(self, rng: np.random.Generator) -> Array:
        """Begin an episode, and return its first state (1, d)."""
        return self._observe(*self.env.reset(seed=int(rng.integers(2**31))))

    def act(self, action: int) -> tuple[Array, float, bool, bool]:
        """Return the next state (1, d), the reward, and whether it terminated or was truncated."""
        observation, reward, terminated, truncated, info = self.env.step(self.actions[action])
        return self._observe(observation, info), float(reward), bool(terminated), bool(truncated)

    def run_episodes(
        self,
        choose: Callable[[Array], Any],
        episodes: int,
        max_steps: int,
        rng: np.random.Generator,
    ) -> Transitions:
        """Return the steps of episodes in which `choose(states)` gives the action indices."""
        rows = []
        for episode in range(episodes):
            state = self.reset(rng)
            for _ in range(max_steps):
                action = choose(state)[0]
                after, reward, terminated, truncated = self.act(action)
                rows.append((state[0], action, reward, after[0], terminated, episode))
                if terminated or truncated:
                    break
                state = after
        states, actions, rewards, ahead, terminal, numbers = map(np.array, zip(*rows, strict=True))
        return Transitions(
            states,
            actions,
            rewards,
            ahead,
            terminal,
            numbers,
            next_available=restrictions(self, ahead),
            n_actions=self.n_actions,
        )


def _parts(space: Any) -> list[tuple[Any, Any]]:
    """Return the keys and spaces inside a Tuple or a Dict; for other spaces, nothing."""
    if isinstance(space, spaces.Dict):
        return list(space.items())
    return list(enumerate(space)) if isinstance(space, spaces.Tuple) else []


def _flatten(space: Any, observation: Any) -> Array:
    if parts := _parts(space):
        return np.concatenate([_flatten(part, observation[key]) for key, part in parts])
    # A copy, because some environments reuse their array.
    return np.array(observation, dtype=np.float64).ravel()


def _bounds(space: Any) -> Array:
    """Return (3, d): each variable's least and greatest value, and 1 if it is discrete."""
    if parts := _parts(space):
        return np.hstack([_bounds(part) for _, part in parts])
    low: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise InputTypeError(
            f"The space {space} is not a fixed number of numbers. "
            "Convert it with one of gymnasium.wrappers."
        )
    discrete = np.full(np.size(low), not isinstance(space, spaces.Box))
    return np.array([np.ravel(low), np.ravel(high), discrete], dtype=np.float64)


def _list_actions(space: Any, levels: int | None) -> list[Any]:
    if _parts(space):
        raise InputTypeError(
            f"The actions are nested, in {space}. Flatten them with gymnasium.wrappers."
            "TransformAction."
        )
    low, high, discrete = _bounds(space)
    if discrete.all():
        if levels is not None:
            raise InputError(f"The actions are already discrete, {space}. Leave out action_levels.")
        axes = [np.arange(first, last + 1) for first, last in zip(low, high, strict=True)]
    else:
        if levels is None:
            raise InputError(
                f"The actions are continuous, in {space}. Choose a grid of them, as in "
                "rl.from_gymnasium(env, action_levels=5)."
            )
        check_count(minimum=2, action_levels=levels)
        if not (high - low < _UNBOUNDED).all():
            raise InputError(f"The actions in {space} have no bounds for a grid. Give them some.")
        axes = list(np.linspace(low, high, levels).T)
    count = math.prod(float(len(axis)) for axis in axes)
    check_memory(count * (len(axes) + 20), f"A list of {count:.3g} actions", "Use fewer.")
    grid = np.array(list(itertools.product(*axes)), dtype=space.dtype)
    if isinstance(space, spaces.Discrete):
        return grid[:, 0].tolist()
    return list(grid.reshape(-1, *space.shape))
