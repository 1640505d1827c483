"""The application: the page, the API, and how a failure reaches the client."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from occamkit._version import __version__
from occamkit.errors import OccamError, TooLargeError
from occamkit.serve._answers import Answer, failure
from occamkit.serve._files import problem_of
from occamkit.serve._guard import Access, Guard
from occamkit.serve._limits import Refusal
from occamkit.serve._page import page
from occamkit.serve._routes import api
from occamkit.serve._served import Served
from occamkit.serve._state import State

_BUG = (
    "occamkit hit an internal error. The details are in the terminal in which occamkit serve is "
    "running."
)


@contextmanager
def application(access: Access, given: Served | None) -> Iterator[ASGIApp]:
    """Yield the application. Afterwards its fits are stopped, and its files removed."""
    app = FastAPI(
        title="occamkit",
        version=__version__,
        description="Every request needs the header `Authorization: Bearer TOKEN`.",
        openapi_url="/api/openapi.json",
        # These pages would fetch their scripts from other sites.
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(api)
    app.get("/", response_class=HTMLResponse, include_in_schema=False)(page)
    known = (Refusal, OccamError, MemoryError, RequestValidationError, HTTPException)
    for kind in (*known, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _failure)
    with TemporaryDirectory(prefix="occamkit-", ignore_cleanup_errors=True) as folder:
        app.state.occamkit = state = State(Path(folder), given)
        try:
            yield Guard(app, access)
        finally:
            state.fits.cancel_all()


async def _failure(request: Request, error: Exception) -> Answer:
    match error:
        case Refusal():
            return failure(error.status, str(error))
        case OccamError():
            status = 413 if isinstance(error, TooLargeError) else 422
            return failure(status, str(error), choices=problem_of(error)["choices"])
        case MemoryError():
            return failure(413, "There is not enough memory. Send fewer rows or columns.")
        case RequestValidationError():
            first = error.errors()[0]
            message = f"At {'.'.join(map(str, first['loc']))}: {first['msg']}."
            if first["type"] == "json_invalid":
                place, reason = first["loc"][1] + 1, first["ctx"]["error"]
                message = f"The body is not valid JSON at character {place}: {reason}."
            elif isinstance(error.body, bytes):
                message = "The body must be JSON, with the header Content-Type: application/json."
            return failure(422, message)
        case HTTPException(status_code=404 | 405):
            message = (
                f"There is no {request.method} route at this address. GET /api/openapi.json lists "
                "the routes."
            )
            return failure(error.status_code, message)
        case HTTPException() if isinstance(error.__cause__, UnicodeDecodeError):
            return failure(422, "The body is not in UTF-8. JSON must be sent in that encoding.")
        case HTTPException():
            return failure(error.status_code, error.detail)
        case ClientDisconnect():
            return failure(400, "The connection closed before the whole request arrived.")
    return failure(500, _BUG)
