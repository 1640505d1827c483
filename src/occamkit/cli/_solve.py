"""occamkit solve"""

from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._options import OutTable, TablePath, check_output, reads_tables
from occamkit.cli._output import tell
from occamkit.errors import InputError

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def solve(
    table: TablePath,
    discount: Annotated[
        float | None,
        typer.Option(metavar="X", help="What a reward is worth one step later, from 0 to 1."),
    ] = None,
    out: OutTable = None,
    minimize: Annotated[
        bool,
        typer.Option(
            "--minimize", help="Treat the rewards as costs. Implied by a column named cost."
        ),
    ] = False,
    horizon: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Plan for N steps only, with a policy for each step."
        ),
    ] = None,
    average: Annotated[
        bool, typer.Option("--average", help="Optimise the long-run average reward per step.")
    ] = False,
    tol: Annotated[
        float, typer.Option(metavar="X", help="The largest error to allow in any state's value.")
    ] = 1e-6,
    *,
    reading: "ReadOptions",
) -> None:
    """Find the best action in each state, from a table of transitions.

    The columns are state, action, next_state, probability and reward.
    """
    from occamkit.tables import open_table, write_table
    from occamkit.workflow.policy import TransitionTable

    if average and (discount is not None or horizon is not None):
        raise InputError(
            "--average cannot be combined with --discount or --horizon. Give only one or the other."
        )
    if discount is None and horizon is None and not average:
        raise InputError("Give --discount (such as 0.95, or 1 for none), --horizon or --average.")
    check_output(out, table=table)
    model = TransitionTable(
        open_table(table, reading), 1.0 if discount is None else discount, minimize=minimize
    )
    for note in model.notes:
        tell(f"Note: {note}")
    policy, summary = model.solve(tol=tol, horizon=horizon, average=average)
    write_table(policy, out, like=model.numbers)
    tell(summary)
