"""Options that each of several targets may have its own value of, as in --above yield=80."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occamkit.errors import InputError, OccamError

if TYPE_CHECKING:
    from occamkit.tables import RawTable, ReadOptions


def target_option(metavar: str, text: str) -> Any:
    """Declare such an option, whose type is `list[str] | None`. `by_target` reads it."""
    return typer.Option(metavar=f"[TARGET=]{metavar}", help=text)


Costs = Annotated[
    list[str] | None,
    target_option(
        "TABLE", "A table of costs, with a row for each true class and a column for each decision."
    ),
]
ReferCost = Annotated[
    list[str] | None,
    target_option("X", "The cost of referring a row to a person, instead of deciding it."),
]
Positive = Annotated[
    list[str] | None, target_option("CLASS", "Of two classes, the one that counts as positive.")
]


def read_rule(
    targets: Collection[str],
    reading: "ReadOptions",
    costs: Costs,
    refer_cost: ReferCost,
    positive: Positive = None,
) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return those of these that were given, as arguments; and the files that were read."""
    from occamkit.tables import ReadOptions, open_table

    files: dict[str, Path] = {}

    def open_costs(path: str) -> "RawTable":
        files[f"costs in {path}"] = Path(path)
        # The other options describe the layout of one file, and so only that of the table.
        return open_table(Path(path), ReadOptions(decimal=reading.decimal))

    rule = {
        "costs": by_target("costs", costs, targets, open_costs),
        "refer_cost": by_target("refer-cost", refer_cost, targets, float),
        "positive": by_target("positive", positive, targets),
    }
    return {name: value for name, value in rule.items() if value is not None}, files


def by_target(
    option: str, texts: list[str] | None, targets: Collection[str], read: Callable[[str], Any] = str
) -> Any:
    """Return one value for all targets, or a mapping if any text begins with a target's name."""
    from occamkit.tables._text import listed
    from occamkit.workflow.targets import find_target

    values: dict[str | None, Any] = {}
    for text in texts or ():
        # A target's name may itself hold an equals sign.
        cuts = [i for i, sign in enumerate(text) if sign == "=" and find_target(text[:i], targets)]
        target = find_target(text[: cuts[-1]], targets) if cuts else None
        try:
            values[target] = read(text[cuts[-1] + 1 :].strip() if cuts else text)
        except OccamError:
            raise
        except ValueError:
            remedy = f"Write TARGET=NUMBER, where TARGET is one of {listed(targets)}."
            raise InputError(
                f"--{option} cannot take {text!r}. {remedy if '=' in text else 'Give a number.'}"
            ) from None
    usual = values.pop(None, None)
    return {target: values.get(target, usual) for target in targets} if values else usual


def read_bounds(text: str) -> tuple[float, float]:
    """Read LOW:HIGH, of which either may be left out."""
    low, colon, high = (part.strip().replace("−", "-") for part in text.partition(":"))
    with suppress(ValueError):
        if colon and (ends := (float(low or "-inf"), float(high or "inf")))[0] < ends[1]:
            return ends
    raise InputError(
        "--bounds must be a low and a higher number, as in 0:100 or 0: for no upper bound, not "
        f"{text!r}."
    )
