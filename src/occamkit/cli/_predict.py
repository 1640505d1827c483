"""occamkit predict"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occamkit._numerals import count
from occamkit.cli._options import (
    Costs,
    ModelPath,
    OutTable,
    ReferCost,
    TablePath,
    check_output,
    load_model,
    open_costs,
    reads_tables,
)
from occamkit.cli._output import tell
from occamkit.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from occamkit.tables import RawTable, ReadOptions

# A class's name may hold commas and equals signs, so a pair ends only after its number.
_PRIOR = re.compile(r"(.+?)=\s*(\d*\.?\d+(?:[eE]-?\d+)?)\s*(%?)\s*(?:,|$)")


@reads_tables
def predict(
    model: ModelPath,
    table: TablePath,
    out: OutTable = None,
    level: Annotated[
        float, typer.Option(metavar="P", help="How often an interval should hold the truth.")
    ] = 0.95,
    above: Annotated[
        float | None, typer.Option(metavar="X", help="Add the probability of a value above this.")
    ] = None,
    below: Annotated[
        float | None, typer.Option(metavar="X", help="Add the probability of a value below this.")
    ] = None,
    costs: Costs = None,
    refer_cost: ReferCost = None,
    priors: Annotated[
        str | None, typer.Option(metavar="A=p,B=q", help="The classes' shares among these rows.")
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Add predictions, with intervals or probabilities, or a policy's actions to a table."""
    from occamkit.tables import append_columns, open_batches, write_batches
    from occamkit.workflow import TableModel
    from occamkit.workflow.decisions._rule import choose_rule
    from occamkit.workflow.text._rule_words import rule_sentences

    check_output(out, model=model, table=table, costs=costs or table)
    fitted = load_model(model)
    cost_table = open_costs(costs, reading)
    shares = None if priors is None else _parse_priors(priors)
    options: dict[str, Any] = {"costs": cost_table, "refer_cost": refer_cost, "priors": shares}
    options |= {"above": above, "below": below}
    if isinstance(fitted, TableModel):
        options["level"] = level
    elif any(value is not None for value in options.values()):
        raise InputError(
            f"{model} holds a policy, which takes no costs or priors, and no --above or --below. "
            "Leave them out."
        )
    else:
        options = {}
    n_rows, doubtful, notes = 0, 0, []

    def results() -> Iterator[tuple["pl.DataFrame", "RawTable"]]:
        nonlocal n_rows, doubtful, notes
        for raw in open_batches(table, reading):
            added = fitted.predict_table(raw, **options)
            n_rows, doubtful = n_rows + added.height, doubtful + added["warning"].count()
            notes = raw.notes
            yield append_columns(raw, added), raw

    write_batches(results(), out)

    if isinstance(fitted, TableModel) and fitted.rule_ and fitted.rule_.has_costs:
        # Flags may have replaced a part of the saved rule, so say what was applied.
        rule = choose_rule(fitted.target_, fitted.rule_, cost_table, refer_cost)
        if rule and rule != fitted.rule_:
            tell(f"Note: the saved rule was changed. {' '.join(rule_sentences(rule.describe()))}")
    for note in notes:
        tell(f"Note: {note}")
    if doubtful:
        tell(f"Warning: see the warning column in {doubtful:,} of {count(n_rows, 'row')}.")
    if out is not None:
        tell(f"Wrote {count(n_rows, 'row')} to {out}.")


def _parse_priors(text: str) -> dict[str, float]:
    pairs = _PRIOR.findall(text)
    priors = {name.strip(): float(share) / (100 if sign else 1) for name, share, sign in pairs}
    if _PRIOR.sub("", text).strip() or len(priors) < max(len(pairs), 1):
        raise InputError(f"--priors must name each class once, as in no=0.9,yes=0.1, not {text!r}.")
    return priors
