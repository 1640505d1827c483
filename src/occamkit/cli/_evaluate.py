"""occamkit evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occamkit._numerals import count
from occamkit.cli._options import (
    Costs,
    Json,
    ModelPath,
    Positive,
    ReferCost,
    TablePath,
    load_model,
    open_costs,
    reads_tables,
    split_names,
)
from occamkit.cli._output import print_json, tell
from occamkit.errors import InputError

if TYPE_CHECKING:
    from occamkit.tables import RawTable, ReadOptions
    from occamkit.workflow import TableModel
    from occamkit.workflow.policy import TablePolicy


@reads_tables
def evaluate(
    model: ModelPath,
    table: TablePath,
    costs: Costs = None,
    refer_cost: ReferCost = None,
    positive: Positive = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Rows that agree in these are not independent."),
    ] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model on new rows whose target is known, or a policy on a new log."""
    from occamkit.tables import open_table
    from occamkit.workflow import TableModel

    fitted = load_model(model)
    rule = {"costs": open_costs(costs, reading), "refer_cost": refer_cost, "positive": positive}
    if isinstance(fitted, TableModel):
        _evaluate_model(fitted, open_table(table, reading), table, rule, groups, as_json=as_json)
    elif groups or any(value is not None for value in rule.values()):
        raise InputError(
            f"{model} holds a policy, which takes no costs, classes or groups. Leave them out."
        )
    else:
        _evaluate_policy(fitted, open_table(table, reading), table, as_json=as_json)


def _evaluate_model(
    fitted: "TableModel",
    raw: "RawTable",
    path: Path,
    given: dict[str, Any],
    groups: list[str] | None,
    *,
    as_json: bool,
) -> None:
    from occamkit.workflow.decisions._rule import choose_rule
    from occamkit.workflow.text._rule_words import rule_sentences, score_sentences
    from occamkit.workflow.text._summary import evaluation_sentences

    scores = fitted.evaluate(raw, **given, groups=split_names(groups, raw.cells.columns))
    target = fitted.target_.column
    for note in raw.notes:
        tell(f"Note: {note}")
    if skipped := raw.cells.height - scores["rows"]:
        tell(f"Note: {target.name} is missing in {skipped:,} of {raw.cells.height:,} rows.")
    if as_json:
        print_json(scores)
        return
    log_score = (
        f"Log score {scores['log_score']:.3f}, against {scores['baseline_log_score']:.3f} "
        "from guessing. Higher is better."
    )
    _print_list(
        f"Checked on {count(scores['rows'], 'row')} of {path} (only new rows are a fair test):",
        [*evaluation_sentences(scores, target.name, target.unit), log_score],
    )
    rule = choose_rule(fitted.target_, fitted.rule_, **given)
    if rule and rule.has_costs:
        _print_list("\nThe rule:", rule_sentences(rule.describe()))
        _print_list("\nThe rule on these rows:", score_sentences(scores))
    elif rule:
        _print_list("\nDeciding the likeliest class:", score_sentences(scores))


def _evaluate_policy(policy: "TablePolicy", raw: "RawTable", path: Path, *, as_json: bool) -> None:
    from occamkit.workflow.policy import value_sentences

    value = policy.evaluate(raw)
    if as_json:
        print_json(value)
    else:
        _print_list(f"Checked on {path}:", value_sentences(value))


def _print_list(title: str, sentences: list[str]) -> None:
    print(title, *sentences, sep="\n  - ")
