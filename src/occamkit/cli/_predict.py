"""occamkit predict"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occamkit._numerals import count
from occamkit.cli._options import (
    ModelPath,
    OutTable,
    TableOrFolder,
    check_output,
    load_model,
    reads_tables,
)
from occamkit.cli._output import tell
from occamkit.cli._targets import Costs, ReferCost, by_target, read_rule, target_option
from occamkit.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from occamkit.tables import RawTable, ReadOptions

# A class's name may hold commas and equals signs, so a pair ends only after its number.
_PRIOR = re.compile(r"(.+?)=\s*(\d*\.?\d+(?:[eE]-?\d+)?)\s*(%?)\s*(?:,|$)")


@reads_tables
def predict(
    model: ModelPath,
    table: TableOrFolder,
    out: OutTable = None,
    level: Annotated[
        float,
        typer.Option(metavar="P", help="The probability that a prediction interval should cover."),
    ] = 0.95,
    above: Annotated[
        list[str] | None, target_option("X", "Add the probability of a value or grade above this.")
    ] = None,
    below: Annotated[
        list[str] | None, target_option("X", "Add the probability of a value or grade below this.")
    ] = None,
    costs: Costs = None,
    refer_cost: ReferCost = None,
    priors: Annotated[
        list[str] | None,
        target_option(
            "A=p,B=q",
            "The classes' frequencies where the model is used, if they differ from training.",
        ),
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Add predictions, with intervals or probabilities, or a policy's actions to a table."""
    from occamkit.tables import append_columns, batches_with_images, write_batches
    from occamkit.workflow import TableModel
    from occamkit.workflow.decisions import choose_rule
    from occamkit.workflow.targets import deal_out
    from occamkit.workflow.text import rule_sentences

    fitted = load_model(model)
    targets = fitted.targets_ if isinstance(fitted, TableModel) else ()
    given, cost_files = read_rule(targets, reading, costs, refer_cost)
    check_output(out, model=model, table=table, **cost_files)
    options: dict[str, Any] = {}
    if isinstance(fitted, TableModel):
        # A lone target's class may have the target's own name.
        named = targets if len(targets) > 1 else ()
        has_grades = any(fitted.for_target(name).task_ == "ordinal" for name in targets)
        read_limit = _number_or_grade if has_grades else float
        options = given | {
            "level": level,
            "above": by_target("above", above, targets, read_limit),
            "below": by_target("below", below, targets, read_limit),
            "priors": by_target("priors", priors, named, _parse_priors),
        }
    elif given or above or below or priors:
        raise InputError(
            f"{model} holds a policy, which takes no costs or priors, and no --above or --below. "
            "Leave them out."
        )
    n_rows, doubtful, notes = 0, 0, []

    def results() -> Iterator[tuple["pl.DataFrame", "RawTable"]]:
        nonlocal n_rows, doubtful, notes
        for raw in batches_with_images(table, reading):
            added = fitted.predict_table(raw, **options)
            n_rows, doubtful = n_rows + added.height, doubtful + added["warning"].count()
            notes = raw.notes
            yield append_columns(raw, added), raw

    write_batches(results(), out)

    if isinstance(fitted, TableModel):
        for name, own in deal_out(given, targets).items():
            one = fitted.for_target(name)
            # Flags may have replaced a part of the saved rule, so say what was applied.
            rule = choose_rule(one.target_, one.rule_, **own)
            if rule and one.rule_ and one.rule_.has_costs and rule != one.rule_:
                words = " ".join(rule_sentences(rule.describe()))
                whose = f" for {name}" if fitted.by_target_ else ""
                tell(f"Note: the saved rule{whose} was changed. {words}")
    for note in notes:
        tell(f"Note: {note}")
    if doubtful:
        tell(f"Warning: see the warning column in {doubtful:,} of {count(n_rows, 'row')}.")
    if out is not None:
        tell(f"Wrote {count(n_rows, 'row')} to {out}.")


def _number_or_grade(text: str) -> float | str:
    """Keep the spelling of a grade such as 01, which as a number would be another."""
    try:
        return text if re.match(r"0\d", text) else float(text)
    except ValueError:
        return text


def _parse_priors(text: str) -> dict[str, float]:
    pairs = _PRIOR.findall(text)
    priors = {name.strip(): float(share) / (100 if sign else 1) for name, share, sign in pairs}
    if _PRIOR.sub("", text).strip() or len(priors) < max(len(pairs), 1):
        raise InputError(f"--priors must name each class once, as in no=0.9,yes=0.1, not {text!r}.")
    return priors
