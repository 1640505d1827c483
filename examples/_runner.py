"""Finding the examples, and running them in their full or their quick form."""

import contextlib
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent


def find(pattern: str = "") -> list[str]:
    """Return the example, or the folder of examples, that a name such as "rl/tetris" means."""
    scripts = sorted(path.relative_to(EXAMPLES) for path in EXAMPLES.rglob("[!_]*.py"))
    names = [script.with_suffix("") for script in scripts]
    wanted = Path(pattern.removeprefix("examples/").removesuffix(".py"))
    if found := [name.as_posix() for name in names if name.is_relative_to(wanted)]:
        return found
    raise SystemExit(f"There is no example {pattern!r}. Choose from: {', '.join(find())}.")


def run(name: str, folder: Path, *, quick: bool = False) -> None:
    """Call the example's `main` in `folder`. Its `QUICK`, if it has one, holds smaller sizes."""
    script = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):
        script["main"](**(script.get("QUICK", {}) if quick else {}))
