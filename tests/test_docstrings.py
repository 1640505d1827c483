"""`help()` on a public class explains its arguments, and its example gives what it shows."""

import doctest
import inspect
import re

import pytest

from .contract.discovery import ESTIMATORS, public_names

WITH_EXAMPLES = {
    id(value): pytest.param(value, id=name)
    for name, value in public_names()
    if callable(value) and ">>>" in (value.__doc__ or "")
}


@pytest.mark.parametrize("value", WITH_EXAMPLES.values())
def test_an_example_gives_what_it_shows(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(value), {}, "example", None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_explains_each_argument_and_has_an_example(name):
    text = ESTIMATORS[name].__doc__
    explained = re.findall(r"\w+", " ".join(re.findall(r"^ *([\w, ]+) :", text, re.MULTILINE)))
    assert set(inspect.signature(ESTIMATORS[name]).parameters) <= set(explained)
    assert ">>>" in text
