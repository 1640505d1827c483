"""Balancing a bicycle and riding it to a goal (Randløv and Alstrøm, 1998)."""

from dataclasses import dataclass

import numpy as np

from occamkit._checks import check_count, check_non_negative, check_random_state
from occamkit._types import Array, Indices, Mask, Seed
from occamkit.rl._simulator import Simulator

_SECONDS, _SPEED, _GRAVITY = 0.01, 10 / 3.6, 9.82
_HEIGHT, _WHEELBASE, _CENTER_TO_FRONT, _RADIUS = 0.94, 1.11, 0.66, 0.34
_TYRE_MASS, _FRAME_MASS, _RIDER_MASS = 1.7, 15.0, 60.0
_MASS = _FRAME_MASS + _RIDER_MASS
_SPIN, _TYRE_INERTIA = _SPEED / _RADIUS, _TYRE_MASS * _RADIUS**2
_INERTIA = 13 / 3 * _FRAME_MASS * _HEIGHT**2 + _RIDER_MASS * (_HEIGHT + 0.3) ** 2
_MAX_STEER, _MAX_TILT = 1.3963, np.pi / 15
_GOAL, _GOAL_RADIUS = 1000.0, 10.0
_TORQUES = np.array([0.0, -2.0, 2.0, 0.0, 0.0])
_LEANS = np.array([0.0, 0.0, 0.0, -0.02, 0.02])


class Bicycle(Simulator):
    """Ride at 10 km/h to a goal 1 km east, having set off north.

    State : the handlebar's angle and rate, the tilt and its rate, the heading, and the rear
        wheel's x and y. A step takes 0.01 s.
    Actions : nothing; a torque of -2 or 2 N m on the handlebar; a lean of -2 or 2 cm.
    Reward : the fall in (tilt / 12°)², plus 0.01 for each metre gained towards the goal.
    End : a tilt beyond 12°, or the front wheel within 10 m of the goal.

    Parameters
    ----------
    noise : the rider also leans at random, by up to this many metres.
    """

    n_actions = 5
    discount = 0.8
    max_steps = 72_000
    low = np.array([-_MAX_STEER, -10, -_MAX_TILT, -2, -np.pi, -2000, -2000])
    high = -low

    def __init__(self, noise: float = 0.02) -> None:
        check_non_negative(noise=noise)
        self.noise = noise

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return np.tile([0, 0, 0, 0, np.pi / 2, 0, 0], (n, 1))

    def varied_starts(self, n: int, random_state: Seed = None) -> Array:
        """Return nearly upright states at the origin, with any heading, from which to collect."""
        check_count(n=n)
        reach = np.array([np.pi / 100, 0.1, np.pi / 1200, 0.05, np.pi, 0, 0])
        return reach * check_random_state(random_state).uniform(-1, 1, size=(n, 7))

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        states = np.asarray(states, dtype=np.float64)
        steer, steer_rate, tilt, tilt_rate, heading, x, y = states.T
        lean = _LEANS[actions] + self.noise * rng.uniform(-1, 1, len(states))
        total_tilt, tan = tilt + np.arctan(lean / _HEIGHT), np.tan(steer)
        turning = _TYRE_MASS * _RADIUS * (np.sin(steer) + tan) / _WHEELBASE + (
            _MASS * _HEIGHT * tan / np.hypot((_WHEELBASE - _CENTER_TO_FRONT) * tan, _WHEELBASE)
        )
        toppling = _MASS * _HEIGHT * _GRAVITY * np.sin(total_tilt) - np.cos(total_tilt) * (
            _TYRE_INERTIA * _SPIN * steer_rate + _SPEED**2 * turning
        )
        steering = 2 * _TORQUES[actions] / _TYRE_INERTIA - 3 * _SPIN * tilt_rate
        # The angles move by the new rates: with the old ones, the steps gain energy.
        steer_rate = steer_rate + _SECONDS * steering
        tilt_rate = tilt_rate + _SECONDS * toppling / _INERTIA
        steer = np.clip(steer + _SECONDS * steer_rate, -_MAX_STEER, _MAX_STEER)
        new_tilt, advance = tilt + _SECONDS * tilt_rate, _SPEED * _SECONDS
        x, y = x + advance * np.cos(heading), y + advance * np.sin(heading)
        heading = _wrapped(heading + advance * np.tan(steer) / _WHEELBASE)
        new = np.array([steer, steer_rate, new_tilt, tilt_rate, heading, x, y]).T
        distance = self.distance(new)
        rewards = (tilt**2 - new_tilt**2) / _MAX_TILT**2 + 0.01 * (self.distance(states) - distance)
        return new, rewards, (np.abs(new_tilt) > _MAX_TILT) | (distance <= _GOAL_RADIUS)

    def distance(self, states: Array) -> Array:
        """Return the metres from the front wheel to the goal."""
        return np.hypot(*_to_goal(states))

    def arrived(self, states: Array) -> Mask:
        """Return which states are at the goal."""
        return self.distance(states) <= _GOAL_RADIUS

    def standard_basis(self) -> "BicycleBasis":
        """Return the 20 products of angles and rates of Lagoudakis and Parr (2003)."""
        return BicycleBasis()


@dataclass(frozen=True)
class BicycleBasis:
    """Products of θ (steer), ω (tilt), their rates, and ψ = sign(β)(1 - cos β) for a bearing β."""

    def __call__(self, states: Array) -> Array:
        steer, steer_rate, tilt, tilt_rate, heading = states.T[:5]
        east, north = _to_goal(states)
        bearing = _wrapped(np.arctan2(north, east) - heading)
        off = np.sign(bearing) * (1 - np.cos(bearing))
        rest = np.where(off > 0, np.pi, -np.pi) - off
        features = [np.ones(len(states))]
        for angle, rate in ((tilt, tilt_rate), (steer, steer_rate)):
            features += [angle, rate, angle**2, rate**2, angle * rate]
        features += [tilt * steer, tilt * steer**2, tilt**2 * steer]
        for turn in (off, rest):
            features += [turn, turn**2, turn * steer]
        return np.array(features).T


def _to_goal(states: Array) -> tuple[Array, Array]:
    heading, x, y = states.T[4:]
    return _GOAL - x - _WHEELBASE * np.cos(heading), -y - _WHEELBASE * np.sin(heading)


def _wrapped(angle: Array) -> Array:
    return (angle + np.pi) % (2 * np.pi) - np.pi
