"""Three ways to learn while acting. Each returns a function that runs one stage of the budget."""

from typing import Any

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.errors import InputError
from occamkit.rl.experience import Transitions
from occamkit.rl.online._progress import Progress, Stage, settled
from occamkit.rl.online._schedules import Packed
from occamkit.rl.online._steps import Memory, Model, Rule, choose, control_table, learn, scheduled
from occamkit.rl.online._task import StateIndex, Task
from occamkit.rl.online._values import Regressed
from occamkit.rl.planning import MDPSimulator

Explore = tuple[int, Packed]


def is_compilable(task: Task, values: Any) -> bool:
    """Return whether the values are a table, and the domain does just what its FiniteMDP says."""
    kind = type(task.domain)
    return isinstance(getattr(values, "basis", None), StateIndex) and all(
        getattr(kind, name, None) is getattr(MDPSimulator, name) for name in ("step", "available")
    )


def act_compiled(
    task: Task, values: Any, exploration: Explore, off_policy: bool, memory: Memory, rule: Rule
) -> Stage:
    """Update a table at each step of a finite MDP, without leaving compiled code."""
    mdp = task.domain.mdp
    table, outcomes = mdp.transitions, mdp.outcome_rewards
    model = Model(
        table.indptr,
        table.indices,
        task.domain.cumulative,
        mdp.rewards.ravel(),
        np.zeros(0) if outcomes is None else outcomes,
        mdp.available.ravel(),
        mdp.terminal,
    )
    largest = np.abs(np.append(mdp.rewards[mdp.available], model.outcome_rewards)).max()

    def stage(progress: Progress, _: bool) -> None:
        progress.largest_reward = largest
        while episodes := progress.batch():
            starts = task.domain.start(episodes, task.rng)[:, 0].astype(np.intp)
            limits = int(task.max_steps), progress.step_goal
            progress.add(
                *control_table(
                    memory, rule, exploration, off_policy, model, starts, *limits, task.rng
                )
            )
        progress.check(values.weights)

    return stage


def act_stepwise(
    task: Task, values: Any, exploration: Explore, off_policy: bool, memory: Memory, rule: Rule
) -> Stage:
    """Update any weights at each step of any domain."""
    scratch, clock = np.empty(task.n_actions), memory.clock

    def decide(state: Array) -> tuple[Any, int, float, float]:
        """Return the state's features, an action, its Q, and the best Q."""
        point, allowed = values.at(state), np.ascontiguousarray(task.available(state)[0])
        q, visits = point.values(), point.visits()
        setting = scheduled(exploration[1], visits.sum(), clock[0], clock[1])
        action = choose(exploration[0], setting, q, visits, allowed, task.rng.random(), scratch)
        return point, action, q[action], q[allowed].max()

    def episode(progress: Progress) -> None:
        state, total = task.reset(), 0.0
        point, action, *_ = decide(state)
        for length in range(1, task.max_steps + 1):
            state, reward, terminated, truncated = task.act(state, action)
            total += reward
            value, (entries, slope) = point.values()[action], point.gradient(action)
            progress.check_step(reward, value, length)
            ahead, keep, visits = 0.0, False, point.visits()[action]
            if not terminated:
                point, action, chosen, best = decide(state)
                ahead = best if off_policy else chosen
                keep = bool(ahead == chosen and not truncated and length < task.max_steps)
            error = reward + rule.discount * ahead - value
            learn(memory, rule, entries, slope, visits, error, keep)
            if terminated or truncated:
                break
        clock[1] += 1
        progress.add(total, length)

    def stage(progress: Progress, _: bool) -> None:
        while progress.batch():
            episode(progress)

    return stage


def act_in_rounds(
    task: Task,
    values: Regressed,
    exploration: Explore,
    off_policy: bool,
    regressor: Any,
    n_sweeps: int,
) -> Stage:
    """Collect episodes, and then refit the regressors to every step so far."""
    scratch, no_visits = np.empty(task.n_actions), np.zeros(task.n_actions)
    logs: list[Transitions] = []

    def stage(progress: Progress, _: bool) -> None:
        def explore(q: Array, allowed: Mask) -> Indices:
            setting = scheduled(exploration[1], 0.0, progress.steps, progress.episodes)
            rows = zip(q, np.ascontiguousarray(allowed), task.rng.random(len(q)), strict=True)
            rule = exploration[0]
            return np.array(
                [choose(rule, setting, v, no_visits, m, u, scratch) for v, m, u in rows]
            )

        def behave(states: Array) -> Indices:
            return explore(values(states), task.available(states))

        logs.extend(progress.logs(behave))
        states, actions, rewards, ahead, terminal = (
            np.concatenate([getattr(log, name) for log in logs])
            for name in ("states", "actions", "rewards", "next_states", "terminal")
        )
        going = np.flatnonzero(~terminal)
        allowed = task.available(ahead[going])
        if task.is_log:
            allowed &= _logged_actions(task.domain, task.n_actions)[going]
        targets = None
        for _sweep in range(n_sweeps):
            targets, previous = rewards.copy(), targets
            if len(going):
                q = values(ahead[going])
                chosen = (
                    np.where(allowed, q, -np.inf).argmax(1) if off_policy else explore(q, allowed)
                )
                targets[going] += task.discount * q[np.arange(len(q)), chosen]
            progress.check(targets)
            if settled(targets, previous):
                return
            values.refit(regressor, states, actions, targets)

    return stage


def _logged_actions(log: Transitions, n_actions: int) -> Mask:
    """Return the actions that each next state allows, once the log is known to cover them all."""
    if (missing := np.setdiff1d(np.arange(n_actions), log.actions)).size:
        raise InputError(
            f"The log never takes action {missing[0]}, so its value is unknown. Log some steps "
            "with it, or use rl.LSPI, which keeps to the actions that the log covers."
        )
    return (
        np.ones((len(log), n_actions), bool) if log.next_available is None else log.next_available
    )
