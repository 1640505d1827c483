"""Run the studies named on the command line, or all. Exit with 1 if a goal is missed."""

import importlib
import pkgutil
import sys
from pathlib import Path

from benchmarks.harness import describe_machine, finish

modules = pkgutil.iter_modules([str(Path(__file__).parent)])
STUDIES = [module.name for module in modules if not module.name.startswith("_")]

chosen = sys.argv[1:] or STUDIES
if unknown := set(chosen) - set(STUDIES):
    sys.exit(f"No study is called {', '.join(unknown)}. Choose from {', '.join(STUDIES)}.")
describe_machine()
studies = [importlib.import_module(f"benchmarks.reproduce.{name}") for name in chosen]
finish([goal for study in studies for goal in study.run()])
