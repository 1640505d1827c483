"""Decisions of least expected cost, the reject option, and what decisions really cost."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit._checks import check_non_negative, check_sample_weight
from occamkit._types import Array, Indices
from occamkit.decision._loss_matrix import Costs, LossMatrix, as_loss_matrix
from occamkit.decision._names import (
    as_names,
    check_categorical,
    look_up,
    match_classes,
    name_array,
)
from occamkit.distributions import Categorical
from occamkit.errors import InputError

REFER = "refer"


def expected_costs(
    dist: Categorical, costs: Costs | None = None, *, refer_cost: float | None = None
) -> dict[Any, Array]:
    """Return {decision j: Σ_k L_kj p(class k)}, each (n,). Without `costs` the loss is 0-1."""
    loss = aligned_loss(dist, costs)
    expected = dict(zip(loss.decisions, (dist.probs @ loss.costs).T, strict=True))
    if refer_cost is not None:
        check_non_negative(refer_cost=refer_cost)
        check_refer_is_free(loss.decisions)
        expected[REFER] = np.full(len(dist), float(refer_cost))
    return expected


def decide(
    dist: Categorical,
    costs: Costs | None = None,
    *,
    refer_cost: float | None = None,
    refer_threshold: float | None = None,
) -> NDArray[Any]:
    """Return each row's decision of least expected cost (n,). Without `costs` the loss is 0-1.

    dist : the predicted class probabilities, as a `Categorical`.
    costs : {true class: {decision: cost}}, or a `LossMatrix`.
    refer_cost : decide "refer" where no decision is expected to cost less than this.
    refer_threshold : decide "refer" where no class is more probable than this. Under 0-1 loss
        it is the same rule as a `refer_cost` of 1 - refer_threshold.

    Of decisions that tie, the first of the model's classes wins, and then the first by name.

    >>> from occamkit.decision import decide
    >>> from occamkit.distributions import Categorical
    >>> dist = Categorical([[0.9, 0.1], [0.7, 0.3]], classes=["well", "ill"])
    >>> costs = {"well": {"well": 0, "ill": 1}, "ill": {"well": 5, "ill": 0}}
    >>> decide(dist, costs).tolist()
    ['well', 'ill']
    """
    loss = aligned_loss(dist, costs)
    best, risk = least_risk(dist, loss)
    if refer_cost is None and refer_threshold is None:
        return name_array(loss.decisions)[best]
    check_refer_is_free(loss.decisions)
    if refer_threshold is None:
        check_non_negative(refer_cost=refer_cost)
        referred = risk >= np.float64(refer_cost)
    elif refer_cost is not None:
        raise InputError(
            "refer_cost and refer_threshold are two rules for referral. Give only one of them."
        )
    elif isinstance(refer_threshold, Real) and 0 <= refer_threshold <= 1:
        referred = dist.probs.max(axis=1) <= refer_threshold
    else:
        raise InputError(
            f"refer_threshold must be a probability, such as 0.9, not {refer_threshold!r}."
        )
    return name_array([*loss.decisions, REFER])[np.where(referred, len(loss.decisions), best)]


def mean_cost(
    decisions: ArrayLike,
    labels: ArrayLike,
    costs: Costs | None = None,
    *,
    refer_cost: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean cost of `decisions` (n,), given the true `labels` (n,).

    Without `costs` a decision costs 1 unless it is the label. "refer" costs `refer_cost`.
    """
    made, truth = as_names(decisions, "decisions"), as_names(labels, "labels")
    if len(made) != len(truth) or not made:
        raise InputError(
            f"There are {len(made)} decisions and {len(truth)} labels. Give one decision and one "
            "label per row, for at least one row."
        )
    loss = _zero_one_between(made, truth) if costs is None else as_loss_matrix(costs)
    table, known = loss.costs, list(loss.decisions)
    if refer_cost is not None:
        check_non_negative(refer_cost=refer_cost)
        check_refer_is_free(loss.decisions)
        table = np.column_stack([table, np.full(len(table), refer_cost)])
        known.append(REFER)
    elif REFER in made and REFER not in known:
        raise InputError(
            "Some rows were referred, but the cost of a referral is not known. Give refer_cost."
        )
    paid = table[look_up(truth, loss.classes, "label"), look_up(made, known, "decision")]
    return float(np.average(paid, weights=check_sample_weight(sample_weight, len(paid))))


def aligned_loss(dist: Categorical, costs: Costs | None) -> LossMatrix:
    """Return the loss with rows in the order of `dist.classes`, and columns in that of ties."""
    classes = as_names(check_categorical(dist).classes, "classes")
    if costs is None:
        return LossMatrix.zero_one(classes)
    loss = as_loss_matrix(costs)
    rows = match_classes(loss.classes, classes, "The loss matrix")
    rank = {name: i for i, name in enumerate(classes)}
    decisions = sorted(loss.decisions, key=lambda name: (rank.get(name, len(rank)), repr(name)))
    columns = look_up(decisions, loss.decisions, "decision")
    return LossMatrix(loss.costs[np.ix_(rows, columns)], classes, decisions)


def least_risk(dist: Categorical, loss: LossMatrix) -> tuple[Indices, Array]:
    """Return each row's best column of an aligned loss, and its expected cost."""
    expected = dist.probs @ loss.costs
    # Equal costs summed in different orders differ by rounding, which must not break the tie.
    rounding = 4 * np.finfo(np.float64).eps * (dist.probs @ np.abs(loss.costs))
    best = (expected - rounding <= (expected + rounding).min(axis=1, keepdims=True)).argmax(axis=1)
    return best, expected[np.arange(len(best)), best]


def check_refer_is_free(decisions: tuple[Any, ...]) -> None:
    """Require that a referral cannot be mistaken for another decision."""
    if REFER in decisions:
        raise InputError(
            f"{REFER!r} is already a class or a decision, so it would be confused with a "
            "referral. Rename it, or give the cost of a referral only in the loss matrix."
        )


def _zero_one_between(decisions: list[Any], labels: list[Any]) -> LossMatrix:
    classes, chosen = set(labels), set(decisions) - {REFER}
    # "1" against 1 would count as a mistake in every row.
    if {isinstance(name, str) for name in chosen} - {isinstance(name, str) for name in classes}:
        raise InputError(
            "Of decisions and labels, only one is text. Convert them to the same type."
        )
    return LossMatrix.zero_one(list(classes | chosen))
