"""Each row of docs/lectures.md names something real, which its example and its test use."""

import ast
import inspect
import pkgutil
import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
ROWS = [
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in (ROOT / "docs" / "lectures.md").read_text(encoding="utf-8").splitlines()
    if line.startswith("|")
][2:]
NAME = re.compile(r'([\w.]+)(?:\((?:(\w+)=)?(?:"([\w-]+)")?\))?')

each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row[0]}-{row[1][:40]}")


def names(row):
    """Return the (dotted path, keyword or None, string or None) of each name in the row."""
    found = [NAME.fullmatch(name).groups() for name in re.findall("`(.*?)`", row[2])]
    assert found
    return found


@cache
def words_in_code(code):
    """Return the names, keywords and whole strings that the code uses; imports do not count."""
    words = set()
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Name(id=word) | ast.Attribute(attr=word) | ast.keyword(arg=word):
                words.add(word)
            case ast.Constant(value=str(word)):
                words.add(word)
    return words


def cited_code(cell):
    """Return a script, or the Python blocks of a manual's page or of one of its sections."""
    if not (link := re.fullmatch(r"\[.*\]\(([\w./-]+)(?:#(.*))?\)", cell)):
        return (ROOT / cell.strip("`")).read_text(encoding="utf-8")
    text = (ROOT / "docs" / link[1]).read_text(encoding="utf-8")
    if link[2]:
        sections = re.split("^## ", text, flags=re.MULTILINE)
        (text,) = (s for s in sections if s.split("\n")[0].lower().replace(" ", "-") == link[2])
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


def test_every_lecture_is_there_in_order():
    listed = [lecture for row in ROWS for lecture in row[0].split(", ")]
    expected = [*map(str, range(1, 27)), "M"]
    assert listed == sorted(listed, key=expected.index)
    assert set(listed) == set(expected)


@each_row
def test_each_name_imports_and_takes_its_argument(row):
    for path, keyword, _ in names(row):
        if path.startswith("nn."):
            pytest.importorskip("torch")
        target = pkgutil.resolve_name(f"occamkit.{path}")
        assert callable(target)
        assert keyword is None or keyword in inspect.signature(target).parameters


@each_row
def test_the_example_and_the_test_use_each_name(row):
    example, test = row[3:]
    assert re.match(r"`examples/|\[", example)
    assert re.fullmatch(r"`tests/(\w+/)*test_\w+\.py`", test)
    for path, keyword, value in names(row):
        wanted = {path.split(".")[-1], value or keyword} - {None}
        for cell in (example, test):
            assert not wanted - words_in_code(cited_code(cell)), cell
