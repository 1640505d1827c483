"""A model, with what the page needs of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from occamkit.report import render_report
from occamkit.report._verdicts import quality_verdict
from occamkit.workflow import TableModel
from occamkit.workflow.explain import Control, controls_of


@dataclass(eq=False)
class Served:
    """path : its file. name : what that is called when downloaded.
    page : the report of its fit, which shows more than one made from an equation's file.
    id : that of its fit, if it was fitted here.
    """

    model: TableModel
    path: Path
    name: str
    page: Path | None = None
    id: str | None = None

    @cached_property
    def report(self) -> str:
        if self.page:
            return self.page.read_text(encoding="utf-8")
        return render_report(self.model, model_file=self.name)

    @cached_property
    def controls(self) -> dict[str, Control]:
        return {control.name: control for control in controls_of(self.model)}

    def describe(self) -> dict[str, Any]:
        each = (self.model.for_target(name).describe() for name in self.model.targets_)
        return {
            "id": self.id,
            "name": self.name,
            "targets": [about | {"quality": quality_verdict(about)} for about in each],
            "inputs": [control._asdict() for control in self.controls.values()],
        }
