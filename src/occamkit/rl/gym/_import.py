"""A Gymnasium environment as a domain."""

import copy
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

# Where an environment has no time limit of its own.
_MAX_STEPS = 1000
# Environments write "no limit" as the largest float32.
_UNBOUNDED = 1e30
# Whole numbers of a wider range cannot all be told apart as floats.
_MOST_VALUES = 2.0**53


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
    action_levels : for actions in a Box, how many evenly spaced values each dimension takes. A
        Box of integers by default takes them all.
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
        self.max_steps = _time_limit(env)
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
        # A copy, because some environments clip or scale the array that they are given.
        given = copy.copy(self.actions[action])
        observation, reward, terminated, truncated, info = self.env.step(given)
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
                # Now, because the same state may come again with another mask.
                allowed = self.available(after)[0]
                rows.append((state[0], action, reward, after[0], terminated, episode, allowed))
                if terminated or truncated:
                    break
                state = after
        columns: list[Any] = [np.array(column) for column in zip(*rows, strict=True)]
        states, actions, rewards, ahead, terminal, numbers, masks = columns
        return Transitions(
            states,
            actions,
            rewards,
            ahead,
            terminal,
            numbers,
            next_available=None if masks.all() else masks,
            n_actions=self.n_actions,
        )


def _time_limit(env: Any) -> int:
    """Return the tightest limit of the wrappers, or else the specification's."""
    stated, limits = getattr(env.spec, "max_episode_steps", None), []
    while isinstance(env, gymnasium.Wrapper):
        # Without a registered specification, only the wrapper itself knows its limit.
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return min(limits, default=stated or _MAX_STEPS)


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
        # A Box of integers writes "no limit" as the extreme of its type.
        low = np.where(space.bounded_below, space.low, -np.inf)
        high = np.where(space.bounded_above, space.high, np.inf)
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise InputTypeError(
            f"The space {space} cannot be written as a vector of fixed length. Convert it with "
            "one of gymnasium.wrappers."
        )
    low, high = np.array([np.ravel(low), np.ravel(high)], dtype=np.float64)
    return np.array([low, high, (high - low < _MOST_VALUES) & _is_whole(space)])


def _is_whole(space: Any) -> bool:
    return space.dtype.kind != "f"


def _list_actions(space: Any, levels: int | None) -> list[Any]:
    if _parts(space):
        raise InputTypeError(
            f"The actions are nested, in {space}. Flatten them with gymnasium.wrappers."
            "TransformAction."
        )
    low, high, discrete = _bounds(space)
    if discrete.all() and levels is None:
        check_memory((high - low).sum(), "The list of actions", "Use fewer.")
        axes = [np.arange(first, last + 1) for first, last in zip(low, high, strict=True)]
    else:
        if not isinstance(space, spaces.Box):
            raise InputError(f"The actions are already discrete, {space}. Leave out action_levels.")
        if levels is None:
            raise InputError(
                f"The actions are continuous, in {space}. Choose a grid of them, as in "
                "rl.from_gymnasium(env, action_levels=5)."
            )
        check_count(minimum=2, action_levels=levels)
        if not (high - low < _UNBOUNDED).all():
            raise InputError(
                f"The actions in {space} have no bounds, so no grid can be laid over them. Give "
                "the action space finite bounds."
            )
        axes = list(np.linspace(low, high, levels).T)
        if _is_whole(space):
            axes = [np.unique(np.rint(axis)) for axis in axes]
    count = math.prod(float(len(axis)) for axis in axes)
    check_memory(count * (len(axes) + 20), f"A list of {count:.3g} actions", "Use fewer.")
    grid = np.array(list(itertools.product(*axes)), dtype=space.dtype)
    if isinstance(space, spaces.Discrete):
        return grid[:, 0].tolist()
    return list(grid.reshape(-1, *space.shape))
