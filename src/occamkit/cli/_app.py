"""The list of commands, and how their failures reach the user."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

import occamkit
from occamkit._caller import in_a_command
from occamkit.cli._demo import demo
from occamkit.cli._describe import describe
from occamkit.cli._embed import embed
from occamkit.cli._evaluate import evaluate
from occamkit.cli._fit import fit
from occamkit.cli._impute import impute
from occamkit.cli._output import tell, telling
from occamkit.cli._policy import policy
from occamkit.cli._predict import predict
from occamkit.cli._solve import solve
from occamkit.cli._suggest import suggest
from occamkit.errors import OccamError

BAD_INPUT = 2

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (fit, predict, suggest, evaluate, describe, embed, impute, solve, policy, demo):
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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with telling(), in_a_command(), _tidy_when_stopped():
            status = app(arguments, prog_name="occamkit", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python's last flush must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (OccamError, OSError) as error:
        tell(f"Error: {error}")
    except MemoryError:
        tell("Error: There is not enough memory. Use fewer rows or columns, or --effort quick.")
    except typer.TyperException as error:
        tell(f"Error: {error.format_message().rstrip('.')}. Add --help to see the options.")
    return BAD_INPUT


@contextmanager
def _tidy_when_stopped() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP as on Ctrl-C, so that no half-written file or worker is left."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Only the main thread may catch signals, and nohup's order to ignore one must stand.
    in_main = threading.current_thread() is threading.main_thread()
    stops = [stop for stop in stops if in_main and signal.getsignal(stop) == signal.SIG_DFL]
    for stop in stops:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)
