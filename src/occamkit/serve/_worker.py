"""One fit, in a process that can be stopped, or die, without harm to the server.

It reads its job as JSON from standard input, and prints each step as a line of JSON.
"""

import json
import sys
from pathlib import Path
from typing import Any

from occamkit._caller import in_a_command
from occamkit._garbage import collect_less
from occamkit.errors import OccamError
from occamkit.serve._files import Upload, download_name, problem_of
from occamkit.tables import ReadOptions

MODEL, REPORT = "model.occam", "report.html"


def fit(folder: Path, name: str, reading: dict[str, Any], options: dict[str, Any]) -> None:
    from occamkit.modelfile import save
    from occamkit.report import write_report
    from occamkit.workflow import TableModel

    model = TableModel(**{key: options.pop(key) for key in ("task", "models", "effort")})
    model.fit(
        Upload(folder, name, ReadOptions(**reading)).open(),
        **options,
        compare=True,
        # One step more than the fits, since the report follows them.
        progress=lambda done, total, label: _tell(progress=done / (total + 1), step=label),
        announce=lambda plan: _tell(plan=plan),
    )
    _tell(step="writing the report")
    save(model, folder / MODEL)
    write_report(model, folder / REPORT, source=name, model_file=download_name(name, ".occam"))


def _tell(**news: Any) -> None:
    print(json.dumps(news), flush=True)


if __name__ == "__main__":
    collect_less()
    job = json.load(sys.stdin)
    try:
        with in_a_command():
            fit(Path(job.pop("folder")), **job)
    except OccamError as error:
        _tell(**problem_of(error))
        sys.exit(2)
