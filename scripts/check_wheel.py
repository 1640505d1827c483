"""Build the wheel, and run the main job from it in two clean environments.

One has the newest dependencies, and the other the lowest that pyproject.toml declares. Each must
also open the other's model files, and predict the same from them.
"""

import csv
import math
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ("body_mass_g", "species")


def run(*command: object, folder: Path) -> None:
    subprocess.run(list(map(str, command)), cwd=folder, check=True, stdout=subprocess.DEVNULL)


def lowest_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [requirement.replace(">=", "==") for requirement in project["dependencies"]]


def install(folder: Path, wheel: Path, pins: list[str]) -> None:
    venv.create(folder / "venv", with_pip=True)
    run(folder / "venv/bin/pip", "install", "--quiet", wheel, *pins, folder=folder)


def occamkit(folder: Path, *arguments: object) -> None:
    run(folder / "venv/bin/occamkit", *arguments, folder=folder)


def use_every_format(folder: Path) -> None:
    occamkit(folder, "demo", "--out", ".")
    for suffix in ("xlsx", "parquet"):
        table = f"filled.{suffix}"
        occamkit(folder, "impute", "known_penguins.csv", "--out", table)
        occamkit(folder, "fit", table, "--target", "bill_depth_mm", "--effort", "quick")
        occamkit(folder, "predict", "filled.occam", table, "--out", f"predicted.{suffix}")
    occamkit(folder, "evaluate", "species.occam", "new_penguins.csv")
    occamkit(folder, "describe", "species.occam")
    occamkit(folder, "suggest", "body_mass_g.occam", "--maximize", "--count", "2")
    occamkit(folder, "embed", "known_penguins.csv", "--report", "map.html", "--out", "map.csv")


def cells(path: Path) -> list[str]:
    with path.open(newline="", encoding="utf-8") as file:
        return [cell for line in csv.reader(file) for cell in line]


def compare(reader: Path, writer: Path) -> None:
    for target in TARGETS:
        model = writer / f"{target}.occam"
        occamkit(reader, "predict", model, "new_penguins.csv", "--out", "again.csv")
        theirs = cells(writer / f"{target}_predictions.csv")
        for found, saved in zip(cells(reader / "again.csv"), theirs, strict=True):
            if found != saved and not math.isclose(float(found), float(saved), rel_tol=1e-4):
                sys.exit(f"{reader.name} predicts {found} for {target}, and {writer.name} {saved}.")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, folder=work)
        (wheel,) = work.glob("*.whl")
        newest, lowest = work / "newest", work / "lowest"
        for folder, pins in ((newest, []), (lowest, lowest_versions())):
            install(folder, wheel, pins)
            use_every_format(folder)
            print(f"The wheel works with the {folder.name} dependencies.", flush=True)
        compare(newest, lowest)
        compare(lowest, newest)
        print("Each predicts the same from the other's model files.")


if __name__ == "__main__":
    main()
