"""Follow the README and each page of the manual in an empty folder, as a reader would.

docs/contributing.md says what is done with each kind of block.
"""

import io
import re
import shlex
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
import typer
from matplotlib import pyplot

from occamkit import read_table
from occamkit.cli import app, main

from .figures import DRAWING, blank_figure

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
# Drawing a report takes most of a small fit's time, so the other pages' reports get blank figures.
DRAWN = ("README.md", "report.md", "forecast.md")
# These install, or start what has tests of its own.
NOT_RUN = (
    "make ",
    "pip ",
    "source ",
    "python examples/",
    "python -m examples",
    "python -m benchmarks",
)


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def run_occamkit(arguments):
    """Return what the command prints. It must succeed, and write the files that it names."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as errors:
        status = main(arguments)
    assert status == 0, f"occamkit {shlex.join(arguments)}\n{errors.getvalue()}"
    for flag in {"--out", "--report"}.intersection(arguments):
        assert Path(arguments[arguments.index(flag) + 1]).exists()
    return printed.getvalue()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Many pages begin with the demo, so it runs once and each gets a copy of its files."""
    folder = tmp_path_factory.mktemp("demo")
    with chdir(folder):
        return folder, run_occamkit(["demo"])


def test_the_demo_predicts_penguins_that_it_has_not_seen(demo):
    birds = demo[0] / "occamkit-demo"
    mass = read_table(birds / "body_mass_g_predictions.csv")
    species = read_table(birds / "species_predictions.csv")
    assert mass["body_mass_g"].is_between(mass["lower"], mass["upper"]).mean() > 0.8
    assert (species["predicted"] == species["species"]).mean() > 0.9
    assert read_table(birds / "known_penguins.csv").height + mass.height == 344


def run_line(words, request, monkeypatch):
    match words:
        case ["occamkit" | "make", "demo"]:
            folder, printed = request.getfixturevalue("demo")
            shutil.copytree(folder, ".", dirs_exist_ok=True)
            print(printed)
        case ["occamkit", *arguments, ">", file]:
            Path(file).write_text(run_occamkit(arguments), encoding="utf-8")
        case ["occamkit", *arguments]:
            print(run_occamkit(arguments))
        case ["cd", folder]:
            monkeypatch.chdir(folder)
        case _:
            assert shlex.join(words).startswith(NOT_RUN), f"cannot run {shlex.join(words)}"


def agrees(shown, printed):
    """Return whether two numbers agree to 15%, or to one in the last decimal shown."""
    decimals = len(shown.partition(".")[2])
    old, new = (float(number.replace(",", "")) for number in (shown, printed))
    return new == pytest.approx(old, rel=0.15, abs=1.01 * 10**-decimals if decimals else 0)


def check_output(shown, printed):
    """Words must be the same, and numbers agree. `...` stands for any text."""
    printed = " ".join(printed.split())
    for passage in " ".join(shown.split()).split("..."):
        pieces = re.split(f"({NUMBER})", passage.strip())
        alike = re.finditer(f"({NUMBER})".join(map(re.escape, pieces[::2])), printed)
        ends = [found.end() for found in alike if all(map(agrees, pieces[1::2], found.groups()))]
        assert ends, f"{passage!r} is not in {printed!r}"
        printed = printed[ends[0] :]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
@pytest.mark.usefixtures("brief_surrogate")
def test_page_runs(page, tmp_path, monkeypatch, request):
    text = page.read_text(encoding="utf-8")
    blocks = list(BLOCK.finditer(text))
    assert text.count("```") == 2 * len(blocks), "a block is indented, or opens in an unknown way"
    monkeypatch.chdir(tmp_path)
    if page.name not in DRAWN:
        monkeypatch.setattr(DRAWING, blank_figure)
    request.addfinalizer(lambda: pyplot.close("all"))
    names, printed = {"__name__": "__main__"}, io.StringIO()
    for block in blocks:
        language, title, code = block.groups()
        if title == "Output":
            check_output(code, printed.getvalue())
        elif title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            # The padding gives a traceback the page's line numbers.
            padded = "\n" * text.count("\n", 0, block.start(3)) + code
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(padded, str(page), "exec"), names)
        elif language == "sh":
            with redirect_stdout(io.StringIO()) as printed:
                for words in commands(code):
                    run_line(words, request, monkeypatch)
        else:
            assert language in ("text", "json", "csv"), f"what is this block?\n{block[0]}"


@pytest.mark.parametrize("shown", ["It is off by 200.", "It is out by 293.", "Done ... It is"])
def test_stale_output_is_noticed(shown):
    printed = "It is off\n  by 293. Done."
    check_output("It is off by 300 ... Done", printed)
    with pytest.raises(AssertionError):
        check_output(shown, printed)


def flags_by_command():
    return {
        name: {"--help"}.union(*(param.opts + param.secondary_opts for param in command.params))
        for name, command in typer.main.get_command(app).commands.items()
    }


def test_commands_and_flags_exist():
    """This reaches what is not run: synopses, batch scripts, prose and tables."""
    flags = flags_by_command()
    any_flag = {"--version"}.union(*flags.values())
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        blocks = "".join(code for _, _, code in BLOCK.findall(text))
        lines = re.sub(r"\\\n|\n +(?=\[|--)", " ", blocks).splitlines()
        for code in lines + re.findall(r"`([^`]+)`", BLOCK.sub("", text)):
            used = set(FLAG.findall(code))
            if command := re.match(r"occamkit ([a-z]+)", code):
                assert command[1] in flags, f"{page.name}: {code}"
                assert used <= flags[command[1]], f"{page.name}: {code}"
            elif code.startswith("--"):
                assert used <= any_flag, f"{page.name}: {code}"


def test_every_flag_is_in_the_manual():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    flags = {flag for known in flags_by_command().values() for flag in known if flag[:2] == "--"}
    assert flags - set(FLAG.findall(text)) == set()


def test_files_that_the_pages_name_exist():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for path in re.findall(r"(?<![\w/])(?:examples|tests|src|benchmarks)/[\w/]+\.py\b", text):
            assert (ROOT / path).is_file(), f"{page.name} names {path}"
