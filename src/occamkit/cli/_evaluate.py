"""occamkit evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occamkit._numerals import count
from occamkit.cli._options import (
    Json,
    ModelPath,
    TableOrFolder,
    load_model,
    reads_tables,
    split_names,
)
from occamkit.cli._output import print_json, tell
from occamkit.cli._targets import Costs, Positive, ReferCost, read_rule
from occamkit.errors import InputError

if TYPE_CHECKING:
    from occamkit.tables import RawTable, ReadOptions
    from occamkit.workflow import TableModel
    from occamkit.workflow.policy import TablePolicy


@reads_tables
def evaluate(
    model: ModelPath,
    table: TableOrFolder,
    costs: Costs = None,
    refer_cost: ReferCost = None,
    positive: Positive = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLS", help="Columns that identify related rows. The intervals allow for them."
        ),
    ] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model on new rows whose target is known, or a policy on a new log."""
    from occamkit.tables import open_table, open_with_images
    from occamkit.workflow import TableModel

    fitted = load_model(model)
    targets = fitted.targets_ if isinstance(fitted, TableModel) else ()
    rule, _ = read_rule(targets, reading, costs, refer_cost, positive)
    if isinstance(fitted, TableModel):
        _evaluate_model(
            fitted, open_with_images(table, reading), table, rule, groups, as_json=as_json
        )
    elif groups or rule:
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
    import numpy as np

    from occamkit.workflow.targets import deal_out

    scores = fitted.evaluate(raw, **given, groups=split_names(groups, raw.cells.columns))
    each = scores if fitted.by_target_ else {fitted.targets_[0]: scores}
    for note in raw.notes:
        tell(f"Note: {note}")
    for name in fitted.targets_:
        one, skipped = fitted.for_target(name), raw.cells.height
        if name in each:
            skipped = np.isnan(one.target_.values(one.encoder_.measured(raw))).sum()
        if skipped:
            tell(f"Note: {name} is missing in {skipped:,} of {raw.cells.height:,} rows.")
    if as_json:
        print_json(scores)
        return
    dealt = deal_out(given, fitted.targets_)
    for place, (name, own) in enumerate(each.items()):
        print(end="\n" if place else "")
        _print_scores(fitted.for_target(name), own, path, dealt[name])


def _print_scores(
    fitted: "TableModel", scores: dict[str, Any], path: Path, given: dict[str, Any]
) -> None:
    from occamkit.workflow.decisions import choose_rule
    from occamkit.workflow.text import evaluation_sentences, rule_sentences, score_sentences

    about = fitted.target_.column.name, fitted.target_.column.unit, fitted.target_.has_errors
    log_score = (
        f"Log score {scores['log_score']:.3f}, against {scores['baseline_log_score']:.3f} for a "
        "baseline that ignores the inputs. Higher is better."
    )
    kinds = scores.get("checks", [])
    rows = f"{count(scores['rows'], 'row')} of {path}"
    rows += f", each with {kinds[0]['serves']}" if len(kinds) == 1 else ""
    _print_list(
        f"Tested on {rows} (only new rows are a fair test):",
        [*evaluation_sentences(scores, *about), log_score],
    )
    for kind in kinds if len(kinds) > 1 else ():
        own = kind["evaluation"]
        _print_list(
            f"\nOn the {count(own['rows'], 'row')} with {kind['serves']}:",
            evaluation_sentences(own, *about),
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
        _print_list(f"Tested on {path}:", value_sentences(value))


def _print_list(title: str, sentences: list[str]) -> None:
    print(title, *sentences, sep="\n  - ")
