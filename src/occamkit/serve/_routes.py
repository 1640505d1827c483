"""The API. A route checks its limits, calls the workflow, and returns what that gives."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, HTMLResponse

from occamkit.errors import InputError
from occamkit.serve import _limits, _requests
from occamkit.serve._answers import Answer
from occamkit.serve._columns import describe_table
from occamkit.serve._files import Upload, as_download, download_name
from occamkit.serve._state import ROOM_TO_FIT, JobFolder, Model, OwnState, Uploaded
from occamkit.tables import RawTable, append_columns, as_raw_table, find_column
from occamkit.tables._text import listed
from occamkit.workflow.explain import profile

api = APIRouter(prefix="/api")

_USUAL_CURVES = 12
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TAKES_FILE = {"requestBody": {"required": True, "content": _BINARY}}


@api.get("/model")
def describe(served: Model) -> Answer:
    """Each target's description, and the values that each input can take."""
    return Answer(served.describe())


@api.get("/model/file")
def model_file(served: Model) -> FileResponse:
    """The .occam file."""
    if not served.path.is_file():
        raise _limits.Refusal(404, f"{served.name} has been moved or deleted since it was opened.")
    return FileResponse(served.path, filename=served.name, media_type="application/octet-stream")


@api.get("/model/report")
def report(served: Model) -> HTMLResponse:
    """The report, as one HTML page."""
    return HTMLResponse(served.report)


@api.post("/predict")
def predict(served: Model, asked: _requests.Predict) -> Answer:
    """For each row, the columns that `occamkit predict` adds."""
    raw = _as_table(asked.rows, _limits.MOST_JSON_ROWS)
    added = served.model.predict_table(raw, asked.level, above=asked.above, below=asked.below)
    return Answer({"rows": added.to_dicts(), "notes": raw.notes})


@api.post("/explain")
def explain(served: Model, asked: _requests.Explain) -> Answer:
    """For each row, the columns that `occamkit explain` adds."""
    raw = _as_table(asked.rows, _limits.MOST_EXPLAINED_ROWS)
    model = served.model if asked.target is None else served.model.for_target(asked.target)
    return Answer({"rows": model.explain(raw).to_dicts(), "notes": raw.notes})


@api.post("/profile")
def what_if(served: Model, asked: _requests.Profile) -> Answer:
    """One row's predictions, and a curve of them as each input changes."""
    _limits.check_shape(1, len(asked.row), 1, "The row")
    names = list(served.controls)[:_USUAL_CURVES] if asked.inputs is None else asked.inputs
    if unknown := [name for name in names if name not in served.controls]:
        raise InputError(
            f"{listed(unknown)} is not an input of this model. Choose from "
            f"{listed(served.controls)}."
        )
    controls = [served.controls[name] for name in names]
    target = asked.target or served.model.targets_[0]
    options: dict[str, Any] = {"target": target, "level": asked.level, "effects": asked.effects}
    return Answer(profile(served.model, asked.row, controls, **options))


@api.post("/suggest")
def suggest(served: Model, folder: JobFolder, asked: _requests.Suggest) -> Answer:
    """The experiments that `occamkit suggest` chooses, as rows and as a file."""
    # This loads the search, which the other routes need not wait for.
    from occamkit.workflow.suggest import choose, read_request

    model, stated = (
        served.model,
        asked.model_dump(include={"factors", "constraints", "fix", "same"}),
    )
    request = read_request(
        model, asked.goals or None, None, False, False, None, None, asked.explore
    )
    table, notes = choose(model, request, stated, None, asked.count, False, 0)
    if table.height < asked.count:
        notes.append(f"Only {table.height} of the {asked.count} runs could be found.")
    name = download_name(served.name, f"_next.{asked.format}")
    n_added = sum(column not in served.controls for column in table.columns)
    download = as_download(table, n_added, None, folder, name, n_shown=table.height)
    return Answer({"rows": table.to_dicts(), "notes": notes} | download)


@api.post("/files/read", openapi_extra=_TAKES_FILE)
def read_file(folder: Uploaded, asked: Annotated[_requests.File, Query()]) -> Answer:
    """How each column of a file is read."""
    return Answer(describe_table(Upload(folder, asked.name, asked.reading()).open()))


@api.post("/files/predict", openapi_extra=_TAKES_FILE)
def predict_file(
    state: OwnState, folder: Uploaded, asked: Annotated[_requests.PredictFile, Query()]
) -> Answer:
    """The file that `occamkit predict` writes."""
    model, raw = state.served(asked.model).model, Upload(folder, asked.name, asked.reading()).open()
    added = model.predict_table(raw, asked.level)
    name = download_name(asked.name, f"_predictions.{asked.format}")
    download = as_download(append_columns(raw, added), added.width, raw, folder, name)
    return Answer({"notes": raw.notes} | download)


@api.post("/files/fit", status_code=202, dependencies=[ROOM_TO_FIT], openapi_extra=_TAKES_FILE)
def fit(state: OwnState, folder: Uploaded, asked: Annotated[_requests.FitFile, Query()]) -> Answer:
    """Start a fit. Its `id` names it, and then its model."""
    upload = Upload(folder, asked.name, asked.reading())
    raw = upload.open()
    for name in (*asked.target, *asked.ignore, *asked.keep, *asked.groups):
        find_column(raw, name)
    options = asked.model_dump(exclude=set(_requests.File.model_fields))
    options = {key: None if value == [] else value for key, value in options.items()}
    return Answer(state.fits.start(upload, options).status, 202)


@api.get("/fits/{id}")
def fit_status(state: OwnState, id: str) -> Answer:
    """A fit's state and progress, and if it has failed, why."""
    return Answer(dict(state.fits.find(id).status))


@api.delete("/fits/{id}")
def cancel_fit(state: OwnState, id: str) -> Answer:
    """Stop a fit, if it is running."""
    (found := state.fits.find(id)).cancel()
    return Answer(dict(found.status))


def _as_table(rows: list[dict[str, Any]], most_rows: int) -> RawTable:
    """A name that only some rows have is missing in the others."""
    names = dict.fromkeys(name for row in rows for name in row)
    _limits.check_shape(len(rows), len(names), most_rows, "The request")
    return as_raw_table({name: [row.get(name) for row in rows] for name in names})
