"""Satisfiability, by backtracking search with a choice of branching rules."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from occamkit._checks import check_count, check_positive
from occamkit.errors import InputError
from occamkit.rl.recursive import RecursiveProblem, State, Steps

_CANDIDATES = 4


class _Formula(NamedTuple):
    """Clauses under a partial assignment. A set of clauses is an integer with a bit for each."""

    clauses: list[tuple[int, ...]]
    holding: dict[int, int]  # the clauses that hold each literal
    by_length: list[int]  # the open clauses with 0, 1, 2, ... literals left
    true: frozenset[int]

    def shortest(self) -> int:
        return next(clauses for clauses in self.by_length if clauses)

    def free_variables(self) -> list[int]:
        true = self.true
        return [v for v in self.holding if v > 0 and v not in true and -v not in true]

    def first_literal(self, clauses: int) -> int:
        clause = self.clauses[(clauses & -clauses).bit_length() - 1]
        return next(literal for literal in clause if -literal not in self.true)


def _assign(formula: _Formula, literal: int) -> tuple[_Formula, int]:
    """Make `literal` true and propagate unit clauses. Also return the open clauses visited."""
    lengths, true, visits = list(formula.by_length), set(formula.true), 0
    result = _Formula(formula.clauses, formula.holding, lengths, true)  # type: ignore[arg-type]
    while True:
        true.add(literal)
        satisfied, shortened = formula.holding[literal], formula.holding[-literal]
        for k in range(1, len(lengths)):
            if touched := lengths[k] & (satisfied | shortened):
                visits += touched.bit_count()
                lengths[k] ^= touched
                lengths[k - 1] |= touched & shortened
        if lengths[0] or not lengths[1]:
            return result, visits
        literal = result.first_literal(lengths[1])


def _first(formula: _Formula) -> tuple[int, int]:
    """Take the first literal of the first shortest clause."""
    return formula.first_literal(formula.shortest()), 1


def _ranked(formula: _Formula, weighted: list[tuple[float, int]]) -> tuple[list[int], int]:
    """Rank the variables by their weight in sets of clauses, each with its heavier sign."""
    scores, reads = {}, 0
    for variable in formula.free_variables():
        plus = minus = 0.0
        for weight, clauses in weighted:
            positive = (formula.holding[variable] & clauses).bit_count()
            negative = (formula.holding[-variable] & clauses).bit_count()
            plus, minus = plus + weight * positive, minus + weight * negative
            reads += positive + negative
        if plus + minus:
            scores[variable if plus >= minus else -variable] = plus + minus
    return sorted(scores, key=scores.__getitem__, reverse=True), reads


def _moms(formula: _Formula) -> tuple[int, int]:
    literals, reads = _ranked(formula, [(1, formula.shortest())])
    return literals[0], reads


def _jeroslow_wang(formula: _Formula) -> tuple[int, int]:
    sets = [(k, clauses) for k, clauses in enumerate(formula.by_length) if clauses]
    literals, reads = _ranked(formula, [(2.0 ** (sets[0][0] - k), each) for k, each in sets])
    return literals[0], reads


def _look_ahead(formula: _Formula) -> tuple[int, int]:
    literals, cost = _ranked(formula, [(1, formula.shortest())])
    best, most = 0, 0
    for candidate in literals[:_CANDIDATES]:
        made = []
        for literal in (candidate, -candidate):
            trial, visits = _assign(formula, literal)
            cost += visits
            if trial.by_length[0]:
                return -literal, cost
            made.append(1 + (trial.by_length[2] & ~formula.by_length[2]).bit_count())
        if made[0] * made[1] > most:
            best, most = candidate if made[0] <= made[1] else -candidate, made[0] * made[1]
    return best, cost


def _branch(rule: Callable[[_Formula], tuple[int, int]], formula: _Formula) -> Steps:
    literal, cost = rule(formula)
    for value in (literal, -literal):
        simpler, visits = _assign(formula, value)
        cost += visits
        if (model := (yield simpler)) is not None:
            break
    return model, cost


_RULES = {"first": _first, "moms": _moms, "jeroslow_wang": _jeroslow_wang, "lookahead": _look_ahead}
_ALGORITHMS = {name: partial(_branch, rule) for name, rule in _RULES.items()}


@dataclass(frozen=True)
class Satisfiability(RecursiveProblem):
    """Find literals that satisfy a formula, or None, by DPLL with unit propagation.

    An instance is a list of clauses, each a list of literals: v or -v for variable v >= 1. The
    result has one literal for each variable. The branching rules, from cheap to thorough:

    first : a literal of the first shortest clause.
    moms : the variable with the most occurrences in the shortest clauses.
    jeroslow_wang : the same over all clauses, one of length k weighing 2^-k.
    lookahead : of moms's best four, one with a value that fails when propagated, or else the one
        whose two values make the most binary clauses.

    The cost is the literals that a rule reads, plus the clauses that propagation visits, in
    trials too. The state is the open clauses, in steps of 40, and the tenths that are binary.
    Random instances have three literals a clause; the default `ratio` makes them hardest.
    """

    n_variables: int = 50
    ratio: float = 4.26

    def __post_init__(self) -> None:
        check_count(minimum=3, n_variables=self.n_variables)
        check_positive(ratio=self.ratio)

    @property
    def algorithms(self) -> Mapping[str, Any]:
        return _ALGORITHMS

    def sample(self, rng: np.random.Generator) -> list[list[int]]:
        n_clauses = round(self.ratio * self.n_variables)
        variables = 1 + rng.random((n_clauses, self.n_variables)).argsort(axis=1)[:, :3]
        return (variables * rng.choice([-1, 1], variables.shape)).tolist()

    def prepare(self, instance: Iterable[Iterable[int]]) -> _Formula:
        formula = _Formula([], {}, [0, 0, 0], frozenset())
        for place, given in enumerate(instance):
            clause = tuple(given) if np.iterable(given) else (0,)
            if not all(isinstance(literal, Integral) and literal for literal in clause):
                raise InputError(
                    f"Clause {place} is {given!r:.60}. List its literals as whole numbers other "
                    "than 0, with -v for the negation of variable v."
                )
            clause = tuple(dict.fromkeys(map(int, clause)))
            for literal in clause:
                formula.holding[literal] = formula.holding.get(literal, 0) | 1 << place
                formula.holding.setdefault(-literal, 0)
            formula.clauses.append(clause)
            if not any(-literal in clause for literal in clause):
                formula.by_length.extend([0] * (len(clause) + 1 - len(formula.by_length)))
                formula.by_length[len(clause)] |= 1 << place
        return formula

    def describe(self, task: _Formula) -> State | None:
        n_open = sum(task.by_length).bit_count()
        if task.by_length[0] or not n_open:
            return None
        return n_open // 40, 10 * task.by_length[2].bit_count() // n_open

    def answer(self, task: _Formula) -> list[int] | None:
        if task.by_length[0]:
            return None
        return sorted([*task.true, *task.free_variables()], key=abs)
