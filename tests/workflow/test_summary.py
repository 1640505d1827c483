import numpy as np
import polars as pl
import pytest

import occamkit as ok
from occamkit.workflow.text._notebook import summary_html
from occamkit.workflow.text._summary import importance_sentence, summary_text


@pytest.fixture(scope="module")
def description():
    x, idle, noise = np.random.default_rng(0).normal(size=(3, 60))
    table = pl.DataFrame({"<b>x": x, "idle": idle, "<i>y": 5 * x + noise})
    about = ok.TableModel(models="linear").fit(table, "<i>y").describe()
    return about | {"notes": ["A remark.", "Warning: <script>"], "warnings": ["Warning: <script>"]}


def test_the_text_puts_warnings_first_and_names_the_inputs(description):
    text = summary_text(description)
    places = [
        text.index(part) for part in ("Warning", "Cross-validated", "Only <b>x could", "A remark")
    ]
    assert places == sorted(places)
    assert "Inputs" not in summary_text(description | {"importance": []})


def test_a_notebook_shows_users_text_as_text(description):
    html = summary_html(description)
    for tag in ("b", "i", "script"):
        assert f"&lt;{tag}&gt;" in html
        assert f"<{tag}>" not in html


@pytest.mark.parametrize(
    ("clear", "sentence"),
    [
        ("", "No single input could be shown to matter."),
        ("ac", "a matters most, then c."),
        ("abcdef", "a matters most, then b, c and d. 2 others matter too."),
    ],
)
def test_only_clear_inputs_are_named(clear, sentence):
    assert importance_sentence([{"name": n, "clear": n in clear} for n in "abcdef"]) == sentence
