"""occamkit demo"""

import shlex
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occamkit.cli._fit import write_model_and_report
from occamkit.cli._output import progress_bar
from occamkit.errors import OutputError

if TYPE_CHECKING:
    import polars as pl

_CREDIT = (
    "The Palmer penguins: 344 birds measured by Kristen Gorman and Palmer Station LTER,\n"
    "published by Horst, Hill and Gorman (CC0). Every 30th is kept back as a new bird."
)


def demo(
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to put the tables, models and reports.")
    ] = Path("occamkit-demo"),
) -> None:
    """Predict the body mass and the species of penguins."""
    from occamkit.tables import append_columns, open_table, write_table
    from occamkit.workflow import TableModel

    known, new = _write_tables(out)
    print(_CREDIT)
    training, birds = open_table(known), open_table(new)
    for target in ("body_mass_g", "species"):
        model_path, report = out / f"{target}.occam", out / f"{target}.html"
        predictions = out / f"{target}_predictions.csv"
        _print_command("fit", known, "--target", target, "--out", model_path)
        with progress_bar() as progress:
            model = TableModel().fit(training, target, progress=progress)
            write_model_and_report(model, model_path, report, known.name)
        print(f"{model.summary()}\n\nReport: {report}")

        _print_command("predict", model_path, new, "--out", predictions)
        added = model.predict_table(birds)
        write_table(append_columns(birds, added), predictions, like=birds)
        _print_examples(birds.cells[target], added)
    print("\nOpen a report in your browser. Then try: occamkit fit YOUR.csv --target COLUMN")


def _write_tables(folder: Path) -> tuple[Path, Path]:
    from occamkit._files import atomic_write

    source = resources.files("occamkit.cli").joinpath("data/penguins.csv")
    header, *rows = source.read_bytes().splitlines(keepends=True)
    new = rows[15::30]
    del rows[15::30]
    tables = {
        folder / "known_penguins.csv": b"".join([header, *rows]),
        folder / "new_penguins.csv": b"".join([header, *new]),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another with --out."
        ) from error
    for path, content in tables.items():
        with atomic_write(path) as file:
            file.write(content)
    known_path, new_path = tables
    return known_path, new_path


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
