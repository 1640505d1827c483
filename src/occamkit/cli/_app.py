"""The list of commands, and how their failures reach the user."""

import os
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated

import typer

import occamkit
from occamkit._caller import in_a_command
from occamkit._garbage import collect_less
from occamkit.cli._compare import compare
from occamkit.cli._demo import demo
from occamkit.cli._describe import describe
from occamkit.cli._design import design
from occamkit.cli._embed import embed
from occamkit.cli._evaluate import evaluate
from occamkit.cli._explain import explain
from occamkit.cli._fit import fit
from occamkit.cli._impute import impute
from occamkit.cli._output import tell, telling
from occamkit.cli._policy import policy
from occamkit.cli._predict import predict
from occamkit.cli._serve import serve
from occamkit.cli._signals import resending_lost_signals, unwinding_on_signals
from occamkit.cli._solve import solve
from occamkit.cli._streams import ReaderLeft, guarded_output
from occamkit.cli._suggest import suggest
from occamkit.errors import OccamError

BAD_INPUT = 2

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    fit,
    predict,
    explain,
    design,
    suggest,
    evaluate,
    describe,
    compare,
    embed,
    impute,
    solve,
    policy,
    serve,
    demo,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Predictions that say how sure they are. To see it work, run: occamkit demo"""
    if version:
        print(f"occamkit {occamkit.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Bad input gets one line, never a traceback."""
    if arguments is None:
        collect_less()
    try:
        with (
            guarded_output(),
            telling(),
            in_a_command(),
            unwinding_on_signals(),
            resending_lost_signals(),
        ):
            return _parser()(arguments, prog_name="occamkit", standalone_mode=False) or 0
    except ReaderLeft:
        return 0
    except Exception as error:
        if (problem := _in_words(error)) is None:
            raise
        tell(f"Error: {problem}")
        return BAD_INPUT


@cache
def _parser() -> Callable[..., int | None]:
    return typer.main.get_command(app)


def _in_words(error: Exception) -> str | None:
    """Return the cause and the remedy, or nothing for a bug, which deserves its traceback."""
    # numba lets through whatever its cache raises, and a worker's traceback arrives as text.
    if os.path.join("numba", "core", "caching.py") in "".join(traceback.format_exception(error)):
        return (
            "The cache of compiled code is damaged, full or read-only. "
            "Set NUMBA_CACHE_DIR to a new folder, on a disk that has room."
        )
    if isinstance(error, OccamError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows or columns, or --effort quick."
    if isinstance(error, typer.TyperException):
        return f"{error.format_message().rstrip('.')}. Add --help to see the options."
    return None
