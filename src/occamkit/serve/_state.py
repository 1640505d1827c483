"""What a running server holds, and how a route gets its part of it."""

import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Request

from occamkit.serve import _limits
from occamkit.serve._files import UPLOAD
from occamkit.serve._fits import Fits
from occamkit.serve._served import Served


@dataclass
class State:
    """folder : holds every upload and result. given : the model named on the command line."""

    folder: Path
    given: Served | None
    fits: Fits = field(init=False)
    jobs: threading.Semaphore = field(init=False)

    def __post_init__(self) -> None:
        self.fits, self.jobs = Fits(self.folder), threading.Semaphore(_limits.MOST_JOBS)

    def served(self, key: str | None) -> Served:
        """A fit never takes the place of the given model, on which programs may rely."""
        if key is not None:
            fit = self.fits.find(key)
            if fit.served is None:
                raise _limits.Refusal(
                    409, f"That fit has no model: its state is {fit.status['state']}."
                )
            return fit.served
        if served := self.given or self.fits.latest_model():
            return served
        raise _limits.Refusal(
            404, "There is no model yet. Fit one, or start occamkit serve with a model's file."
        )


async def _state(request: Request) -> State:
    state: State = request.app.state.occamkit
    return state


OwnState = Annotated[State, Depends(_state)]


async def _served(
    request: Request,
    state: OwnState,
    model: Annotated[str | None, Query(description="A fit's id.")] = None,
) -> Served:
    # Passed over, a misspelt name would give the answer of another model.
    if others := [name for name in request.query_params if name != "model"]:
        raise _limits.Refusal(
            422,
            f"The only query parameter here is model, not {others[0]!r}. Options go in the JSON "
            "body.",
        )
    return state.served(model)


def _job_folder(state: OwnState) -> Iterator[Path]:
    """Take one of the places for long jobs, and a folder that goes when the job ends."""
    if not state.jobs.acquire(blocking=False):
        raise _limits.Refusal(
            429,
            f"{_limits.MOST_JOBS} long jobs are running, which is the limit. Try again shortly.",
        )
    try:
        with tempfile.TemporaryDirectory(dir=state.folder, ignore_cleanup_errors=True) as name:
            yield Path(name)
    finally:
        state.jobs.release()


Model = Annotated[Served, Depends(_served)]
JobFolder = Annotated[Path, Depends(_job_folder, scope="function")]


async def _uploaded(request: Request, folder: JobFolder) -> Path:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise _limits.Refusal(415, "Send the file itself as the body, and not as a part of a form.")
    with (folder / UPLOAD).open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    return folder


async def _room_to_fit(state: OwnState) -> None:
    state.fits.check_room()


Uploaded = Annotated[Path, Depends(_uploaded)]
ROOM_TO_FIT = Depends(_room_to_fit)
