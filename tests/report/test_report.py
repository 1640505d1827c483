import copy
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import matplotlib
import numpy as np
import polars as pl
import pytest

import occamkit as ok
from occamkit.errors import InputError, NotFittedError, OutputError
from occamkit.report import render_report, write_report
from occamkit.report._findings import effect_sentence
from occamkit.workflow import HeldOut
from occamkit.workflow._notes import Note
from occamkit.workflow.insights import Effect, OddRow

from .. import warm
from ..figures import blank_figures  # noqa: F401

AWKWARD = [
    "<script>x()</script>",
    "</svg><img src=x>",
    "a$b$c",
    r"$\frac$",
    "_x",
    "{{x}}",
    '"it\'s" &amp;',
    "強度 🐧",
    "long" * 50,
]


class Page(HTMLParser):
    """The page as a tree; a tag that is left open or closed twice fails."""

    def __init__(self, html):
        super().__init__()
        self.builder = TreeBuilder()
        self.feed(html)
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag == "meta":
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)

    def all(self, section, path):
        found = self.root.iterfind(f".//section[@id='{section}']/{path}")
        return [" ".join("".join(element.itertext()).split()) for element in found]

    def text(self, section):
        return self.all(section, ".")[0]

    def rows(self, section):
        found = self.root.iterfind(f".//section[@id='{section}']//tbody/tr")
        return [["".join(cell.itertext()) for cell in row] for row in found]


def fit(columns, target="y", models="linear"):
    return ok.TableModel(models=models).fit(pl.DataFrame(columns), target)


def changed(model, **attributes):
    model = copy.copy(model)
    vars(model).update(attributes)
    return model


def number(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("%"))


@pytest.fixture(scope="module")
def regressor():
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    dose = [None, None, *np.linspace(1, 9, 58)]
    columns = {"x": x, "dose": dose, "site": ["a", "b"] * 30, "same": [1] * 60}
    return fit({**columns, "y": 30 * x + 3 * noise}, models=["linear", "gp-shared"])


@pytest.fixture(scope="module")
def classifier():
    codes = np.arange(90) % len(AWKWARD)
    noise = np.random.default_rng(0).normal(size=(len(AWKWARD), 90))
    inputs = {name: (codes == i) + 0.3 * noise[i] for i, name in enumerate(AWKWARD)}
    model = fit({**inputs, "y": [AWKWARD[code] for code in codes]}, models="logistic")
    return changed(model, _notes=tuple(Note("awkward", text) for text in AWKWARD))


@pytest.fixture(scope="module")
def regression_page(regressor):
    return Page(render_report(regressor, source="mixes.csv"))


@pytest.fixture(scope="module")
def awkward_html(classifier):
    return render_report(classifier, source=AWKWARD[0])


def test_sections_come_in_order(regression_page):
    order = [section.get("id") for section in regression_page.root.iter("section")]
    assert " ".join(order) == (
        "notes quality predictions best map calibration importance effects odd-rows candidates "
        "inputs usage"
    )


def test_the_headline_is_the_held_out_error_beside_the_baseline(regressor, regression_page):
    ours, theirs = map(number, regression_page.all("quality", "div//strong"))
    errors = regressor.held_out_.observed - regressor.held_out_.predicted
    assert ours == pytest.approx(np.sqrt(np.mean(errors**2)), rel=5e-3)
    assert theirs == pytest.approx(regressor.evaluation_["baseline_rmse"], rel=5e-3)
    assert regressor.check_ in regression_page.text("quality")
    assert "no better" not in regression_page.text("quality")


def test_coverage_agrees_with_the_intervals(regressor, regression_page):
    held = regressor.held_out_
    inside = (held.lower <= held.observed) & (held.observed <= held.upper)
    assert regression_page.rows("calibration")[-1] == ["95%", f"{inside.mean():.0%}"]


def test_candidates_are_listed_best_first(regressor, regression_page):
    best_first = sorted(regressor.candidates_, key=lambda result: -result.log_score)
    for result, row in zip(best_first, regression_page.rows("candidates"), strict=True):
        assert row[0] == f"{result.name} {result.description}"
        assert number(row[1]) == pytest.approx(result.log_score, abs=5e-4)
        if result.log_evidence is None:
            assert row[2] == "–"
        else:
            assert number(row[2]) == pytest.approx(result.log_evidence, abs=0.05)
        assert number(row[3].lstrip("<")) == pytest.approx(100 * result.weight, abs=1)


def test_inputs_notes_and_usage(regression_page):
    assert regression_page.rows("inputs")[1:] == [
        ["dose", "Number", "1 to 9", "2"],
        ["site", "Category", "a, b", "0"],
    ]
    assert "same was left out" in regression_page.text("notes")
    assert "occamkit predict mixes.occam " in regression_page.text("usage")


@pytest.mark.parametrize(("models", "keeps_rows"), [("linear", False), ("gp", True)])
def test_five_rows_of_noise(models, keeps_rows):
    html = render_report(fit({"x": [1, 2, 3, 4, 5], "y": [1.5, -1, 0.2, -1.1, 1.4]}, models=models))
    assert ("contains training rows" in html) == keeps_rows
    assert "This model is no better than guessing." in html
    assert "too few rows to tell" in html


@pytest.mark.parametrize(
    ("pit", "verdict"),
    [
        (np.linspace(0, 1, 60), "Yes"),
        (np.tile([0.001, 0.999], 30), "With care: the 50%, 80% and 95% intervals were too narrow."),
        (np.full(60, 0.5), "With care: the 50% and 80% intervals were wider than necessary."),
    ],
)
@pytest.mark.usefixtures("blank_figures")
def test_the_verdict_on_error_bars(regressor, pit, verdict):
    model = changed(regressor, held_out_=replace(regressor.held_out_, pit=pit), insights_=None)
    assert Page(render_report(model)).all("calibration", "p")[0].startswith(verdict)


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_targets_of_any_size(scale):
    x, noise = np.random.default_rng(0).normal(size=(2, 20))
    model = fit({"x": x, "y": scale * (x + 0.1 * noise)})
    ours = Page(render_report(model)).all("quality", "div//strong")[0]
    assert number(ours) == pytest.approx(model.evaluation_["rmse"], rel=5e-3, abs=0)


def test_a_hundred_classes_and_two_thousand_inputs(classifier):
    classes = [f"c{i}" for i in range(100)]
    description = classifier.describe()
    description |= {"classes": classes, "inputs": description["inputs"][:1] * 2000}
    # Each class but the last is predicted once as itself and twice as its neighbour.
    observed = np.repeat(np.arange(99), 3)
    held_out = HeldOut(observed, probs=np.eye(100)[observed + np.tile([0, 1, 1], 99)])
    model = changed(classifier, describe=description.copy, held_out_=held_out, insights_=None)
    page = Page(render_report(model))

    assert page.rows("predictions")[-2:] == [["c98", "3", "33%", "c99"], ["c99", "0", "–", "–"]]
    assert set(classes) <= set(page.all("predictions", "figure//text"))
    assert "overconfident" in page.text("calibration")
    assert len(page.rows("inputs")) == 2000


@pytest.mark.usefixtures("blank_figures")
def test_warnings_come_before_everything(regressor):
    notes = (Note("constant", "same was left out."), Note("leak", "x gives y away.", "warning"))
    page = Page(render_report(changed(regressor, _notes=notes)))
    assert next(page.root.iter("section")).get("id") == "warnings"
    assert page.all("warnings", "ul/li") == ["Warning: x gives y away."]
    assert page.all("notes", "ul/li") == ["same was left out."]
    assert "may be too good" in page.text("quality")


def test_the_input_that_matters_is_named_and_drawn(regression_page):
    assert regression_page.all("importance", "p")[0] == "Only x could be shown to matter."
    rows = regression_page.rows("importance")
    assert [(row[0] == "x", "zero" in row[1]) for row in rows] == [(1, 0), (0, 1), (0, 1)]
    said = re.fullmatch(
        r"x: from (\S+) to (\S+), the prediction rises by (\d+)\.",
        regression_page.all("effects", "p")[0],
    )
    start, end, rise = map(number, said.groups())
    assert rise == pytest.approx(30 * (end - start), rel=0.08)
    assert regression_page.all("odd-rows", "p")[0].startswith("None of the 60 rows")


@pytest.mark.usefixtures("blank_figures")
def test_what_was_not_examined_is_said(regressor):
    odd = OddRow("line 9", -1234.5, 3.14159, (1.0, 5.26), 1e-9)
    found = regressor.insights_
    found = replace(found, importances=found.importances[:1], effects=found.effects[:1])
    found = replace(found, odd_rows=(odd,), n_odd_rows=1, n_rows_checked=40)
    page = Page(render_report(changed(regressor, insights_=found)))
    assert "Only 1 of the 3 inputs" in page.text("importance")
    assert "One of the 40 rows checked" in page.text("odd-rows")
    assert "The other 20 rows were not checked" in page.text("odd-rows")
    assert page.rows("odd-rows")[0] == [
        "line 9",
        "−1234.5",
        "3.1 (1.0 to 5.3)",
        "under 1 in a million",
    ]


@pytest.mark.usefixtures("blank_figures")
def test_a_model_saved_without_insights(regressor):
    page = Page(render_report(changed(regressor, insights_=None)))
    assert "Fit it again" in page.text("importance")


@pytest.mark.parametrize(
    ("change", "error", "sentence"),
    [
        ([0, 1, 2, 3, 4], 0.1, "from 0 h to 4 h, the prediction rises by 4 kg."),
        (
            [0, 4, 6, 3, 2],
            0.1,
            "from 0 h to 2 h, the prediction rises by 6 kg, then falls by 4 kg up to 4 h.",
        ),
        (
            [3, 1, 0, 3, 6],
            0.1,
            "from 0 h to 2 h, the prediction falls by 3 kg, then rises by 6 kg up to 4 h.",
        ),
        (
            [0, 5, 1, 6, 0],
            0.1,
            "the prediction goes up and down, by 6 kg in all, and peaks at 3 h.",
        ),
        ([0, 1, 2, 3, 4], 2.0, "no change beyond the uncertainty band."),
    ],
)
def test_a_curve_in_words(change, error, sentence):
    change = np.array(change, dtype=float)[:, None]
    effect = Effect("t", "number", "h", np.arange(5.0), (), change, 0 * change + error, [1], 0)
    assert effect_sentence(effect, "kg", None) == sentence


def test_the_referral_table_counts_the_rows(classifier):
    sureness = np.repeat([0.6, 0.75, 0.99], [10, 10, 30])
    probs = np.column_stack([sureness, *[(1 - sureness) / 8] * 8])
    observed = np.zeros(50)
    observed[[0, 1, 2, 10]] = 1
    model = changed(classifier, held_out_=HeldOut(observed, probs=probs), insights_=None)
    page = Page(render_report(model))
    assert page.rows("referral")[:3] == [
        ["Refer none", "0%", "4 of 50"],
        ["70%", "20%", "1 of 40"],
        ["80%", "40%", "0 of 30"],
    ]
    assert "least sure 20% of the rows would have caught 3 of its 4" in page.text("referral")


def test_users_text_stays_text(awkward_html):
    page = Page(awkward_html)
    assert page.all("notes", "ul/li") == AWKWARD
    assert [row[0] for row in page.rows("inputs")] == AWKWARD
    assert {row[0] for row in page.rows("predictions")} == set(AWKWARD)
    # Long labels are broken into lines.
    drawn = "".join(page.all("predictions", "figure//text")).replace(" ", "")
    assert all(name.replace(" ", "") in drawn for name in AWKWARD)


@pytest.mark.filterwarnings("error")
def test_an_awkward_target_shows_in_the_heading_and_the_figure():
    name = " ".join(AWKWARD)
    page = Page(render_report(fit({"x": range(8), name: np.arange(8) ** 1.5}, name)))
    assert page.root.findtext(".//h1/bdi") == name
    drawn = "".join(page.all("predictions", "figure//text"))
    assert drawn.replace(" ", "").count(name.replace(" ", "")) == 2


def test_the_page_runs_nothing_and_fetches_nothing(awkward_html, regression_page):
    assert not re.search(r"https?:|@import|url\((?!#)", awkward_html)
    for page in (Page(awkward_html), regression_page):
        elements = list(page.root.iter())
        assert not {e.tag for e in elements} & {"script", "img", "image", "link", "iframe"}
        ids = [e.get("id") for e in elements if e.get("id")]
        assert len(ids) == len(set(ids))
        links = {value for e in elements for key, value in e.items() if key.endswith("href")}
        assert links <= {f"#{name}" for name in ids}


@pytest.mark.usefixtures("blank_figures")
def test_the_command_is_safe_to_paste(regressor):
    page = Page(render_report(regressor, source="-it's $(x) \udcff.csv"))
    assert shlex.split(page.all("usage", "pre")[0])[2] == "./-it's $(x) ?.occam"


def test_the_users_matplotlib_settings_neither_matter_nor_change(classifier, awkward_html):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "svg.fonttype": "path"}):
        before = matplotlib.rcParams.copy()
        assert render_report(classifier, source=AWKWARD[0]) == awkward_html
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_a_loaded_model_gives_the_same_bytes_in_another_process(regressor, tmp_path):
    ok.save(regressor, tmp_path / "model.occam")
    script = (
        "import sys, occamkit as ok;"
        "ok.report.write_report(ok.load('model.occam'), 'page.html', source='強.csv');"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([warm.python(), "-c", script], cwd=tmp_path, check=True)
    expected = render_report(regressor, source="強.csv").encode()
    assert (tmp_path / "page.html").read_bytes() == expected


@pytest.mark.usefixtures("blank_figures")
def test_a_failure_leaves_the_old_page(regressor, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        write_report(ok.TableModel(), path)
    with pytest.raises(InputError, match="TableModel"):
        write_report("model.occam", path)
    with pytest.raises(OutputError, match="does not exist"):
        write_report(regressor, tmp_path / "absent" / "page.html")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
def test_a_browser_reads_the_page_as_it_was_written(awkward_html, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(awkward_html, encoding="utf-8")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    command = ["chromium", "--headless", "--no-first-run", *(f"--disable-{x}" for x in quiet)]
    if os.name == "posix" and os.geteuid() == 0:
        command.append("--no-sandbox")
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
    if "No usable sandbox" in result.stderr:
        pytest.skip("Chromium's sandbox cannot start here")
    assert result.returncode == 0, result.stderr

    seen, written = Page(result.stdout), Page(awkward_html)
    assert [e.tag for e in seen.root.iter()] == [e.tag for e in written.root.iter()]
    assert seen.all("notes", "ul/li") == AWKWARD
    assert set(seen.all("importance", "table//th/bdi")) == set(AWKWARD)
    assert len(seen.all("effects", "div//svg")) >= 3
    assert seen.all("predictions", "figure//text") == written.all("predictions", "figure//text")
