"""occamkit demo"""

import shlex
from functools import partial
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit._files import atomic_write
from occamkit.cli._output import progress_bar
from occamkit.cli._paths import FitFiles, model_path, ours_or_free
from occamkit.errors import OutputError

if TYPE_CHECKING:
    import polars as pl

_CREDIT = (
    "The Palmer penguins: 344 birds measured by Kristen Gorman and Palmer Station "
    "LTER,\npublished by Horst, Hill and Gorman (CC0). Every 30th is held out, to be predicted."
)


def demo(
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to put the tables, models and reports.")
    ] = Path("occamkit-demo"),
) -> None:
    """Run an example: predict the body mass and species of penguins."""
    from occamkit.tables import append_columns, open_table, write_table
    from occamkit.workflow import TableModel

    known, new = _write_tables(out)
    print(_CREDIT)
    training, birds = open_table(known), open_table(new)
    for target in ("body_mass_g", "species"):
        saved = model_path(out / f"{target}.occam", [target])
        _print_command("fit", known, "--target", target, "--out", saved)
        with progress_bar() as progress:
            model = TableModel().fit(training, target, progress=progress)
            _, report = FitFiles(known, saved).write(model)
        print(f"{model.summary()}\n\nReport: {report}")

        predictions = ours_or_free(out / f"{target}_predictions.csv", "", partial(_predicts, new))
        _print_command("predict", saved, new, "--out", predictions)
        added = model.predict_table(birds)
        write_table(append_columns(birds, added), predictions, like=birds)
        _print_examples(birds.cells[target], added)
    print("\nOpen a report in your browser. Then try: occamkit fit YOUR.csv --target COLUMN")


def _write_tables(folder: Path) -> tuple[Path, Path]:
    source = resources.files("occamkit.cli").joinpath("data/penguins.csv")
    header, *rows = source.read_bytes().splitlines(keepends=True)
    new = rows[15::30]
    del rows[15::30]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another with --out."
        ) from error
    return (
        _write_table(folder / "known_penguins.csv", b"".join([header, *rows])),
        _write_table(folder / "new_penguins.csv", b"".join([header, *new])),
    )


def _write_table(usual: Path, content: bytes) -> Path:
    path = ours_or_free(usual, "", lambda found: found.read_bytes() == content)
    with atomic_write(path) as file:
        file.write(content)
    return path


def _predicts(birds: Path, path: Path) -> bool:
    """Tell whether the file holds these birds, each followed by a prediction."""
    header, *rows = birds.read_bytes().splitlines()
    starts, lines = [header + b",predicted,", *rows], path.read_bytes().splitlines()
    return len(lines) == len(starts) and all(map(bytes.startswith, lines, starts))


def _print_command(*words: str | Path) -> None:
    print(f"\n$ occamkit {shlex.join(map(str, words))}\n")


def _print_examples(truths: "pl.Series", added: "pl.DataFrame") -> None:
    for truth, row in list(zip(truths, added.iter_rows(named=True), strict=True))[::3]:
        if "lower" in row:
            interval = f"95% interval {row['lower']:,.0f} to {row['upper']:,.0f}"
            print(f"  {row['predicted']:,.0f} g, {interval}; it weighed {int(truth):,} g")
        else:
            chance = row[f"p_{row['predicted']}"]
            print(f"  {row['predicted']}, with probability {chance:.1%}; it was {truth}")
