"""Run the speed suites named on the command line, or all. Exit with 1 if a goal is missed."""

import importlib
import sys

from benchmarks.harness import describe_machine, finish

SUITES = (
    "startup",
    "shapes",
    "commands",
    "gp",
    "gp_classifier",
    "sparse_gp",
    "linear",
    "logistic",
    "mixed_model",
    "svm",
    "rvm",
    "smoothing",
    "pca",
    "ppca",
    "gplvm",
    "impute",
    "mlp",
    "nn",
    "mdp",
    "lspi",
    "q_learning",
    "table_model",
    "explain",
    "serve",
    "million_rows",
    "growth",
)

chosen = sys.argv[1:] or SUITES
if unknown := set(chosen) - set(SUITES):
    sys.exit(f"No suite is called {', '.join(unknown)}. Choose from {', '.join(SUITES)}.")
describe_machine()
finish([goal for name in chosen for goal in importlib.import_module(f"benchmarks.{name}").run()])
