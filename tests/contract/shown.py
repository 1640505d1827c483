"""What the user docs show: the README, the examples, and the manual but for developers' pages."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
_NOT_FOR_USERS = {"architecture.md", "changelog.md", "contributing.md"}


class Page(NamedTuple):
    """Its words, those of them that are code, and the paths that it spells out or imports."""

    words: set[str]
    code: set[str]
    paths: set[str]

    @classmethod
    def read(cls, text, *, all_code=False):
        code = text if all_code else "\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
        paths = set(re.findall(r"\boccamkit\.([\w.]*\w)", code))
        return cls(_words(text), _words(code), paths | set(imports(code)))


def _words(text):
    return set(re.findall(r"\w+", text))


def imports(code):
    """Yield each name that the code imports from occamkit, such as `linear.Ridge`."""
    for line in re.findall(r"^ *(from occamkit\S* import (?:\(.*?\)|.*?$))", code, re.M | re.S):
        (found,) = ast.parse(line).body
        for alias in found.names:
            yield f"{found.module}.{alias.name}".removeprefix("occamkit.")


@cache
def pages():
    manual = (path for path in (ROOT / "docs").rglob("*.md") if path.name not in _NOT_FOR_USERS)
    files = [ROOT / "README.md", *manual, *(ROOT / "examples").rglob("*.py")]
    return [Page.read(file.read_text("utf-8"), all_code=file.suffix == ".py") for file in files]


def shows_path(name, pages):
    return any(name in page.paths for page in pages)


def shows_name(name, pages):
    """Say whether one page has the name in its code, and mentions its package."""
    *packages, last = name.split(".")
    return any(last in page.code and page.words.issuperset(packages[-1:]) for page in pages)


def shows_member(name, pages):
    """An operator is shown by its sign, which cannot be searched for."""
    return name.startswith("__") or any(name in page.code for page in pages)
