"""occamkit policy"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._options import Json, TablePath, reads_tables, split_names
from occamkit.cli._output import print_json, tell
from occamkit.cli._paths import beside, check_model, policy_path, tell_if_kept

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def policy(
    table: TablePath,
    state: Annotated[
        list[str],
        typer.Option(metavar="COLS", help="The columns known before each decision, as in a,b."),
    ],
    action: Annotated[str, typer.Option(metavar="COL", help="The column of the action taken.")],
    episode: Annotated[
        str,
        typer.Option(metavar="COL", help="The column that names each history, such as a machine."),
    ],
    discount: Annotated[
        float,
        typer.Option(
            metavar="X", min=0, max=1, help="What a reward is worth one step later, from 0 to 1."
        ),
    ],
    reward: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of each step's reward.")
    ] = None,
    cost: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of each step's cost, in place of --reward."),
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that orders an episode's rows.")
    ] = None,
    terminal: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column that is true where an episode really ended."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="Where to save the policy. By default, the table's name with .occam.",
        ),
    ] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Learn which action to take where, from a log of past decisions, and check the gain."""
    from occamkit.modelfile import save
    from occamkit.tables import open_table
    from occamkit.workflow.policy import TablePolicy

    raw = open_table(table, reading)
    usual = out or beside(table, ".occam")
    check_model(out or policy_path(usual, action, reward or cost), table=table)
    with warnings.catch_warnings(record=True) as caught:
        learned = TablePolicy(discount).fit(
            raw,
            state=split_names(state, raw.cells.columns),
            action=action,
            reward=reward,
            cost=cost,
            episode=episode,
            time=time,
            terminal=terminal,
        )
    for message in (str(one.message) for one in caught):
        # The summary gives the notes, but nobody may read those in JSON.
        if as_json or message not in learned.notes_:
            tell(f"Warning: {message}")
    out = out or policy_path(usual, learned.roles_["action"].name, learned.roles_["reward"].name)
    save(learned, out)
    tell_if_kept(usual, out, "policy for this action and reward", "--out")
    if as_json:
        print_json({**learned.describe(), "model": str(out)})
    else:
        print(f"{learned.summary()}\n\nModel: {out}")
