"""The pages' templates, which escape every value that they show."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from occamkit import _numerals
from occamkit._version import __version__


def fill_template(name: str, facts: Mapping[str, Any], **more: Any) -> str:
    page = _environment().get_template(name).render(facts, **more, version=__version__)
    # A file name that is not valid UTF-8 arrives with lone surrogates.
    return page.encode(errors="replace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("occamkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        amount=_numerals.amount,
        chance=_chance,
        counted=_numerals.count,
        percent=_numerals.percent,
        score=_numerals.score,
    )
    return environment


def _chance(probability: float) -> str:
    if probability >= 0.02:
        return _numerals.percent(probability)
    if probability < 1e-6:
        return "under 1 in a million"
    return f"1 in {float(f'{1 / probability:.2g}'):,.0f}"
