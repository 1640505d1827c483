"""occamkit evaluate"""

from typing import TYPE_CHECKING

from occamkit._numerals import count
from occamkit.cli._options import Json, ModelPath, TablePath, load_table_model, reads_tables
from occamkit.cli._output import print_json, tell

if TYPE_CHECKING:
    from occamkit.tables import ReadOptions


@reads_tables
def evaluate(
    model: ModelPath, table: TablePath, as_json: Json = False, *, reading: "ReadOptions"
) -> None:
    """Score a model on new rows whose target is known."""
    from occamkit.tables import open_table
    from occamkit.workflow import evaluation_sentences

    fitted = load_table_model(model)
    raw = open_table(table, reading)
    scores = fitted.evaluate(raw)
    target = fitted.target_.column
    for note in raw.notes:
        tell(f"Note: {note}")
    if skipped := raw.cells.height - scores["rows"]:
        tell(f"Note: {target.name} is missing in {skipped:,} of {raw.cells.height:,} rows.")
    if as_json:
        print_json(scores)
        return
    print(f"Checked on {count(scores['rows'], 'row')} of {table} (only new rows are a fair test):")
    for sentence in evaluation_sentences(scores, target.name, target.unit):
        print(f"  - {sentence}")
    print(
        f"  - Log score {scores['log_score']:.3f}, against {scores['baseline_log_score']:.3f}",
        end="",
    )
    print(" from guessing. Higher is better.")
