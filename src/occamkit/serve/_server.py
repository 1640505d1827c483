"""Listening, until the process is told to stop."""

import ipaddress
import os
import socket
import threading
from collections.abc import Callable
from contextvars import copy_context

import uvicorn

from occamkit._cores import one_thread
from occamkit.errors import InputError
from occamkit.serve._app import application
from occamkit.serve._guard import Access
from occamkit.serve._served import Served

_SECONDS_TO_FINISH = 2


def run(
    access: Access, port: int, given: Served | None, ready: Callable[[str, bool], None]
) -> None:
    """ready : called with the address, and whether other machines can reach it."""
    with _listen(access.host, port) as listener, application(access, given) as app:
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        host = "localhost" if address.is_unspecified else access.host
        ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/", not address.is_loopback)
        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            log_config=None,
            log_level="error",
            # The page's address holds the token.
            access_log=False,
        )
        # Requests share the cores, and BLAS has one limit for all. Fits have their own processes.
        with one_thread():
            _serve_until_stopped(uvicorn.Server(config), listener)


def _serve_until_stopped(server: uvicorn.Server, listener: socket.socket) -> None:
    """A request that is computing cannot be cancelled, and uvicorn would wait minutes for it.

    So it serves from a thread that can be left behind, and this one takes the signals.
    """
    ended = threading.Event()

    def serve() -> None:
        try:
            server.run([listener])
        finally:
            ended.set()

    # The context says that messages are for a command.
    threading.Thread(target=copy_context().run, args=(serve,), daemon=True).start()
    try:
        # On Windows, Ctrl-C does not end a wait.
        while not ended.wait(0.2):
            pass
    finally:
        server.should_exit = True
        ended.wait(_SECONDS_TO_FINISH)
    raise RuntimeError("The server stopped unexpectedly.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "No such host"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from error
    # Otherwise the end of each answer waits 40 ms for the client to acknowledge its start.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
