"""occamkit serve"""

import re
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from occamkit.cli._options import load_table_model
from occamkit.cli._output import tell
from occamkit.errors import InputError, OccamError


def serve(
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="[MODEL]", help="A .occam file. Without one, the page fits a model."
        ),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, help="The port to listen on. 0 takes any free port."
        ),
    ] = 0,
    host: Annotated[
        str, typer.Option(metavar="H", help="The name or address to listen on.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            metavar="T",
            envvar="OCCAMKIT_TOKEN",
            help="The secret that every request must carry. By default, a random one.",
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a page on which to fit, ask what if, predict and plan; and serve a JSON API."""
    import webbrowser

    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("--token must be ASCII letters, digits or punctuation, with no space.")
    if not host.strip():
        raise InputError("--host is empty. Leave it out, or give a name or an address.")
    try:
        from occamkit.serve._guard import Access
        from occamkit.serve._served import Served
        from occamkit.serve._server import run
    except ModuleNotFoundError as error:
        raise OccamError(
            f'serve needs {error.name}. In occamkit\'s folder, run: pip install ".[serve]"'
        ) from error

    given = None if model is None else Served(load_table_model(model), model.resolve(), model.name)
    if given and any(given.model.for_target(x).encoder_.images for x in given.model.targets_):
        raise InputError(
            f"{model} predicts from images, and for safety the server never opens a file that a "
            "request names. Use occamkit predict."
        )
    access = Access(token or secrets.token_urlsafe(24), host)

    def ready(address: str, is_public: bool) -> None:
        print(f"{address}?token={quote(access.token, safe='')}", flush=True)
        tell(
            "Open that address in a browser. Press Ctrl-C to stop; download any models that you "
            "fit first, since they are not kept."
        )
        if is_public:
            tell("Warning: other machines can reach this server, and its traffic is not encrypted.")
        if browser:
            # Some browsers do not return until they are closed.
            once = f"{address}?key={access.key}"
            threading.Thread(target=webbrowser.open, args=(once,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        run(access, port, given, ready)
