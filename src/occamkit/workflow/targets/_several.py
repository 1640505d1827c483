"""Several targets are a mapping of single ones: how arguments are dealt out, and answers joined."""

from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from occamkit.errors import InputError
from occamkit.tables import RawTable, as_raw_table
from occamkit.tables._text import listed, tidy_name

if TYPE_CHECKING:
    from occamkit.workflow._model import TableModel

Method = TypeVar("Method", bound=Callable[..., Any])


def find_target(name: object, targets: Collection[str]) -> str | None:
    """Return the target that is meant, whatever the letter case; None if there is none."""
    if name in targets:
        return str(name)
    wanted = tidy_name(str(name)).casefold()
    return next((target for target in targets if target.casefold() == wanted), None)


def deal_out(options: Mapping[str, Any], targets: Collection[str]) -> dict[str, dict[str, Any]]:
    """Return each target's options.

    A mapping whose keys all name targets gives each its own value, and None to any that it leaves
    out. Any other value is for all of them.
    """
    dealt = {target: dict(options) for target in targets}
    for option, value in options.items():
        if isinstance(value, Mapping) and value:
            own = {find_target(key, targets): one for key, one in value.items()}
            for target in targets if None not in own else ():
                dealt[target][option] = own.get(target)
    return dealt


def each_target(
    join: Callable[[dict[str, Any]], Any] = dict,
    among: Callable[["TableModel", RawTable], bool] = lambda *_: True,
) -> Callable[[Method], Method]:
    """Let a method that reads a table for one target serve a model of several.

    join : makes one answer of theirs, which it gets by name.
    among : says which targets answer. If none does, the first says why not.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def for_each(self: "TableModel", table: Any, *args: Any, **options: Any) -> Any:
            dealt = deal_out(options, self.targets_)
            if self.by_target_ is None:
                return method(self, table, *args, **dealt[self.targets_[0]])
            raw, models = as_raw_table(table), self.by_target_
            names = [name for name in models if among(models[name], raw)] or self.targets_
            return join({name: method(models[name], raw, *args, **dealt[name]) for name in names})

        return cast(Method, for_each)

    return decorate


def join_columns(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Return each target's columns under its name, and then one `warning` for all, if any."""
    columns = [
        column.alias(f"{target}_{column.name}")
        for target, table in tables.items()
        for column in table.drop("warning", strict=False)
    ]
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"The targets {listed(tables)} give two columns one name. Rename one.")
    if not any("warning" in table for table in tables.values()):
        return pl.DataFrame(columns)
    rows = zip(*(table["warning"] for table in tables.values()), strict=True)
    warnings = [_joined(dict(zip(tables, row, strict=True))) if any(row) else None for row in rows]
    return pl.DataFrame([*columns, pl.Series("warning", warnings, dtype=pl.String)])


def _joined(warnings: dict[str, str | None]) -> str:
    """Give once a reason that holds for every target, and any other with its targets' names."""
    targets_of: dict[str, list[str]] = {}
    for target, text in warnings.items():
        for reason in dict.fromkeys(text.split("; ") if text else ()):
            targets_of.setdefault(reason, []).append(target)
    return "; ".join(
        reason if len(targets) == len(warnings) else f"for {', '.join(targets)}, {reason}"
        for reason, targets in targets_of.items()
    )
