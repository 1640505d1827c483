"""What a request may hold. The OpenAPI description is made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, WrapValidator

from occamkit.serve._limits import MOST_CURVES, MOST_EXPERIMENTS
from occamkit.tables import ReadOptions


def _one_message(value: Any, validate: Any) -> Any:
    """Otherwise each type that a cell may have gets a complaint of its own."""
    try:
        cell = validate(value)
        str(cell).encode()
    except ValueError:
        raise ValueError("a cell must be a number, text, true, false or null") from None
    return cell


Name = Annotated[str, Field(max_length=10_000)]
Cell = Annotated[StrictBool | StrictInt | float | str | None, WrapValidator(_one_message)]
Row = Annotated[dict[Name, Cell], Field(min_length=1)]
Level = Annotated[float, Field(gt=0, lt=1, description="The intervals' probability, such as 0.95.")]
Limit = float | Name | dict[Name, float | Name] | None
Format = Literal["csv", "xlsx"]
Goal = float | Name | tuple[float, float]


class _Strict(BaseModel):
    """A misspelt option is refused, where it would otherwise have no effect."""

    model_config = ConfigDict(extra="forbid")


class Predict(_Strict):
    rows: list[Row] = Field(min_length=1)
    level: Level = 0.95
    above: Limit = None
    below: Limit = None


class Explain(_Strict):
    rows: list[Row] = Field(min_length=1)
    target: Name | None = Field(None, description="The target to explain, if there are several.")


class Profile(_Strict):
    row: Row
    target: Name | None = Field(
        None, description="The target to give curves for. By default, the first."
    )
    inputs: list[Name] | None = Field(
        None, max_length=MOST_CURVES, description="Those with curves."
    )
    level: Level = 0.95
    effects: bool = Field(True, description="Add a quick estimate of the row's explanation.")


class Suggest(_Strict):
    goals: dict[Name, Goal | list[Goal]] | None = None
    explore: bool = False
    count: int = Field(5, ge=1, le=MOST_EXPERIMENTS)
    factors: dict[Name, Name | list[Name] | list[float]] | None = Field(
        None, description='By input: [low, high], a list of levels, or text such as "20:180:5".'
    )
    fix: dict[Name, Cell] | None = None
    constraints: list[Name] | None = Field(None, max_length=100)
    same: list[Name] | None = None
    format: Format = "csv"


class File(_Strict):
    """How to read the file that is the request's body."""

    name: str = Field(
        "table.csv",
        max_length=255,
        description="The file's name, used only in messages and to name downloads.",
    )
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    missing: list[str] = []
    header_line: int | None = None
    cells: str | None = None

    def reading(self) -> ReadOptions:
        names = File.model_fields.keys() - {"name"}
        return ReadOptions(**{name: getattr(self, name) or None for name in names})


class PredictFile(File):
    model: str | None = None
    level: Level = 0.95
    format: Format = "csv"


class FitFile(File):
    """The options mean what those of `occamkit fit` do. Repeat one to give several values."""

    target: list[str] = Field(min_length=1)
    task: Literal["regression", "classification", "count", "proportion", "ordinal"] | None = None
    models: list[str] = []
    effort: Literal["quick", "normal", "thorough"] = "normal"
    ignore: list[str] = []
    keep: list[str] = []
    groups: list[str] = []
    time: str | None = None
    event: str | None = None
    detection_limit: float | None = None
    exposure: str | None = None
    trials: str | None = None
    order: list[str] = []
    weights: str | None = None
    errors: str | None = None
    failed: list[str] = []
