"""What the learners share: stages, learning curves, and the step size."""

import copy
import math
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from occamkit._caller import warn
from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_fraction,
    forget_fit,
)
from occamkit._types import Array, Indices, Seed
from occamkit.errors import DataWarning, InputError
from occamkit.rl.experience import Transitions
from occamkit.rl.experience._transitions import as_states
from occamkit.rl.online._experience import Experience
from occamkit.rl.online._progress import Progress, Stage
from occamkit.rl.online._schedules import Harmonic, Packed, Schedule, pack
from occamkit.rl.online._steps import Memory, Rule
from occamkit.rl.online._task import Task
from occamkit.rl.online._values import (
    GAP_STRETCH,
    Neural,
    Nonlinear,
    Regressed,
    Weighted,
    first_values,
    is_table,
    resumed_values,
)

# The fractions of the budget after which the curves gain a point, or the regressors are refitted.
_CHECKPOINTS = np.geomspace(1e-3, 1, 19)
_REFITS = np.linspace(0, 1, 9)[1:]
# However short the horizon, a network needs this many to fit its targets.
_LEAST_PASSES = 100


class Learner(BaseEstimator):
    """Learns a value function in stages, and reads it at the start states after each."""

    # Whether the targets move with the values, so that a network follows them pass by pass.
    _bootstraps = True
    discount: float | None
    discount_: float
    episodes: int | None
    steps: int | None
    max_steps: int | None
    random_state: Seed
    value_function_: Any
    experience_: Experience
    returns_: Array
    lengths_: Indices
    checkpoints_: Indices
    start_values_: Array

    def _task(self, domain: Any, *, resume: bool) -> Task:
        if not (resume := resume and hasattr(self, "value_function_")):
            forget_fit(self)
        elif not hasattr(self, "experience_"):
            raise InputError(
                "This learner was saved without the state that partial_fit needs. Call fit."
            )
        for name in ("episodes", "steps", "n_sweeps"):
            if getattr(self, name, None) is not None:
                check_count(**{name: getattr(self, name)})
        earlier = (int(self.lengths_.sum()), len(self.lengths_)) if resume else (0, 0)
        discount = self.discount
        if discount is None and resume and isinstance(domain, Transitions):
            discount = self.discount_
        return Task(domain, discount, self.max_steps, self.random_state, earlier)

    def _knowledge(self, task: Task, *, by_action: bool) -> tuple[Any, Experience]:
        """Return the values and the experience to start from. A failure leaves the old ones."""
        initial = getattr(self, "initial_value", 0.0)
        if not (isinstance(initial, Real) and math.isfinite(initial)):
            raise InputError(f"initial_value must be a finite number, not {initial!r}.")
        n_columns = task.n_actions if by_action else 1
        if not task.earlier[0]:
            basis, regressor = getattr(self, "basis", None), getattr(self, "regressor", None)
            values = first_values(task, basis, regressor, n_columns, float(initial))
            if self._bootstraps and getattr(regressor, "_takes_passes", False):
                stretch = GAP_STRETCH if n_columns > 1 else 1.0
                values = Neural(values.basis, [float(initial)], n_columns, stretch)
            return values, Experience()
        old = self.value_function_
        known = old.n_columns if isinstance(old, Regressed) else old.weights.shape[1]
        if by_action and task.is_log and task.domain.next_available is None:
            # A later log may lack the last actions.
            task.n_actions = n_columns = max(n_columns, known)
        if (len(task.low), n_columns) != (self.n_features_in_, known):
            actions = f" and {known} actions" if by_action else ""
            raise InputError(
                f"The learner was fitted with {self.n_features_in_} state variable(s){actions}. "
                "Give a domain or a log of the same kind, or call fit."
            )
        return resumed_values(task, old, float(initial)), copy.copy(self.experience_)

    def _run(
        self, task: Task, values: Any, experience: Experience, stage: Stage, *, fast: bool
    ) -> None:
        """Run stages until the budget is spent, and keep the results."""
        regressed = isinstance(values, Regressed)
        usual = 10_000 if regressed else 1_000_000 if fast else 100_000
        usual = 50_000 if isinstance(values, Neural) and values.n_columns > 1 else usual
        steps = usual if self.steps is None and self.episodes is None else self.steps
        first = values(np.vstack([task.starts, task.probes[:100]]))
        allowed = task.available(task.starts) if first.shape[1] > 1 else np.True_
        progress, curve = Progress(task, np.abs(first).max(), self._remedy(values)), {}
        if task.earlier[0]:
            progress.add(self.returns_, self.lengths_)
            progress.first_size += np.abs(self.returns_).max()
            curve = dict(zip(self.checkpoints_.tolist(), self.start_values_, strict=True))
        for fraction in [1.0] if task.is_log else _REFITS if regressed else _CHECKPOINTS:
            if self.episodes is not None:
                progress.episode_goal = task.earlier[1] + math.ceil(fraction * self.episodes)
            if steps is not None:
                progress.step_goal = task.earlier[0] + math.ceil(fraction * steps)
            stage(progress, fraction == 1)
            at_starts = np.where(allowed, values(task.starts), -np.inf).max(axis=1)
            progress.check(at_starts)
            curve[progress.episodes] = at_starts.mean()
        self.value_function_, self.experience_ = values, experience
        self.n_features_in_, self.discount_ = len(task.low), task.discount
        self.returns_ = np.concatenate(progress.returns)
        self.lengths_ = np.concatenate(progress.lengths)
        self.checkpoints_, self.start_values_ = np.array([*curve]), np.array([*curve.values()])

    def _remedy(self, values: Any) -> str:
        if isinstance(values, Neural):
            return "Lower the network's learning_rate_init, or the discount."
        if isinstance(values, Regressed):
            return "Use a regressor that averages its targets, such as trees or nearest neighbours."
        if hasattr(self, "learning_rate"):
            return (
                "Lower learning_rate, use local features such as rl.TileCoding(), or solve for "
                "the weights with rl.LSPI or rl.LSTD."
            )
        return "Lower the discount, or raise max_steps so that fewer episodes are cut off."

    def _n_sweeps(self, task: Task, values: Regressed) -> int:
        """Return the most refits in a stage. Together the stages look ahead five horizons."""
        total = 5 * task.horizon(max(task.max_steps, 200))
        if isinstance(values, Neural):
            total = max(total, _LEAST_PASSES)
        default = math.ceil(total if task.is_log else total / len(_REFITS))
        return getattr(self, "n_sweeps", None) or default

    def _table(self, name: str) -> Array:
        """Return a table's weights or counts."""
        check_fitted(self)
        if not is_table(self.value_function_):
            raise AttributeError("Only a learner that fitted a table has this attribute.")
        return getattr(self.value_function_, name)

    def _states(self, states: Any) -> Array:
        """Return checked states, and warn of those about which a table knows nothing."""
        check_fitted(self)
        states = as_states(states, width=self.n_features_in_)
        if not len(states):
            raise InputError("states has no rows. At least one is needed.")
        if is_table(table := self.value_function_):
            seen = table.counts[table.basis(states)].any(axis=1)
            if not seen.all():
                warn(
                    "Learning never took a step from some of these states, so they still have "
                    "their initial values. visits_ shows which. Learn for longer, or from more "
                    "starting states.",
                    DataWarning,
                )
        return states


def seeded(regressor: Any, task: Task) -> Any:
    """Return the regressor, with the learner's seed in each of its parts that has none."""
    if not hasattr(regressor, "get_params"):
        return regressor
    names = [
        name
        for name, value in regressor.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    # From a copy, so that the episodes do not depend on whether the regressor had a seed.
    seed = int(copy.deepcopy(task.rng).integers(2**31))
    return clone(regressor).set_params(**dict.fromkeys(names, seed)) if names else regressor


def without_visits(schedule: Packed) -> Packed:
    """Return the schedule by steps instead, for value functions that cannot count visits."""
    return (*schedule[:4], schedule[4] or 1.0)


def start_learning(
    task: Task,
    values: Weighted | Nonlinear,
    learning_rate: Schedule | None,
    trace_decay: float,
    traces: str,
    *,
    control: bool,
) -> tuple[Memory, Rule]:
    """Return a view of the weights for the compiled updates, and the rule for those."""
    check_choice("traces", traces, ("auto", "accumulating", "replacing"))
    binary = isinstance(values, Weighted) and values.is_binary
    if traces == "replacing" and not binary:
        raise InputError("Replacing traces need a table or TileCoding. Leave out traces.")
    check_fraction(trace_decay=trace_decay)
    decay = task.discount * float(trace_decay)
    if learning_rate is None:
        learning_rate = _usual_rate(task, values, decay, control)
    rate = pack("learning_rate", learning_rate)
    if not rate[0]:
        raise InputError("learning_rate is 0, so nothing would be learned. Make it positive.")
    if isinstance(values, Nonlinear):
        rate = without_visits(rate)
    size = values.weights.size
    flat = values.weights.reshape(-1), values.counts.reshape(-1)
    clock = np.array([*task.earlier, 0], np.intp)
    memory = Memory(*flat, np.zeros(size), np.zeros(size, np.intp), clock)
    return memory, Rule(task.discount, decay, binary and traces != "accumulating", rate)


def _usual_rate(task: Task, values: Weighted | Nonlinear, decay: float, control: bool) -> Harmonic:
    if is_table(values):
        # With a rate of h / n, the first values fade as n^(-h (1 - discount)), and the noise
        # grows with h. Without a discount, the horizon is unknown.
        horizon = 10.0 if task.discount == 1 else task.horizon(50)
        return Harmonic(1.0, 1 + 1.5 * horizon * (1 - decay) ** 0.5)
    # Control must keep up with a changing policy. Prediction can settle sooner.
    if isinstance(values, Weighted) and values.is_binary:
        return Harmonic(0.5 / values.basis.n_tilings, 200 if control else 30)
    # A step moves a value by the rate times |gradient|², summed along the trace.
    slopes = [values.at(state[None]).gradient(0)[1] for state in task.probes[:200]]
    largest = max(float(slope @ slope) for slope in slopes) or 1.0
    start = min(0.2, max(1 - decay, 1 / task.max_steps)) / largest
    return Harmonic(start, 2000) if control else Harmonic(start, 50, power=0.6)
