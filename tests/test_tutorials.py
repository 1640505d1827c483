"""Follow each tutorial from top to bottom in an empty folder, as a reader would.

A `python` block is executed, and shares its names with the page's later ones. Each line of an `sh`
block is an `occamkit` command, which must succeed and write its `--out`. A block that opens with
`csv NAME` is saved as that file. Any other block is only shown.
"""

import re
import shlex
from pathlib import Path

import pytest

from occamkit.cli import main

PAGES = sorted((Path(__file__).resolve().parents[1] / "docs" / "tutorials").glob("*.md"))
BLOCK = re.compile(r"^```(\w*) *(.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_tutorial_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, n_commands = {"__name__": "__main__"}, 0
    for language, file_name, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        elif language == "csv" and file_name:
            Path(file_name).write_text(block, encoding="utf-8")
        elif language == "sh":
            for program, *words in commands(block):
                assert program == "occamkit", f"only occamkit's commands are run, not {program}"
                assert main(words) == 0, f"{shlex.join(words)}\n{capsys.readouterr().err}"
                if "--out" in words:
                    assert Path(words[words.index("--out") + 1]).exists()
                n_commands += 1
    assert n_commands
