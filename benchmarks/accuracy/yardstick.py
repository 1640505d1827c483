"""The default fit on real tables, beside CatBoost's defaults, TabPFN-3 and the last release."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import catalogue
from benchmarks.accuracy.scoring import AnyTable, catboost, occamkit, score
from benchmarks.harness import goal, heading

# The scores of commit 5585ee1. `python -m benchmarks.accuracy record` on a release rewrites them.
RELEASE = Path(__file__).with_name("release.csv")


def _mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.nanmean(np.log(list(ratios)))))


def _measure(table: AnyTable) -> str:
    if isinstance(table, catalogue.ArenaTable):
        return table.published()[0]
    return "log_loss" if table.classes else "rmse"


def _compare(title: str, tables: Sequence[AnyTable]) -> pd.DataFrame:
    """Print a line for each table, and return the lines' figures."""
    heading(f"{title}\n{'':40}    error /release    CRPS   /peer coverage  seconds   /peer")
    release, lines = pd.read_csv(RELEASE, index_col="table"), []
    for table in tables:
        ours, peer, measure = score(occamkit, table), score(catboost, table), _measure(table)
        then = release.reindex([table.name]).iloc[0]
        line = {
            "error": ours[measure],
            "release": ours[measure] / then[measure],
            "crps": ours.get("crps", np.nan) / then["crps"],
            "peer": ours[measure] / peer[measure],
            "coverage": ours.get("coverage", np.nan),
            "seconds": ours["seconds"],
            "time": ours["seconds"] / peer["seconds"],
        }
        error, *others = line.values()
        figures = "".join(f"{value:8.3f}" for value in others).replace("nan", "   ")
        print(f"  {table.name:<38}{error:9.4g} {figures}", flush=True)
        lines.append(line | {"classes": table.classes, "peer_seconds": peer["seconds"]})
    return pd.DataFrame(lines)


def _time_goal(found: pd.DataFrame) -> bool:
    ours, theirs = found["seconds"].mean(), found["peer_seconds"].mean()
    print(f"  A fit takes {ours:.2f} s and CatBoost's {theirs:.2f} s.")
    print(f"  The mean of the tables' ratios of time is {_mean(found['time']):.2f}.")
    return goal("mean time over CatBoost's", ours / theirs, at_most=1)


def run_arena() -> Iterator[bool]:
    tables = catalogue.arena(0)
    found = _compare("TabArena, on its published split", tables)
    ratios = found["error"] / [table.published()[1] for table in tables]
    print("  Over TabPFN-3's:", " ".join(f"{ratio:.2f}" for ratio in ratios))
    yield goal("error over TabPFN-3's", _mean(ratios), at_most=1.04)
    yield _time_goal(found)


def run_arena_splits() -> Iterator[bool]:
    found = _compare("TabArena, on other splits", catalogue.arena(1, 2))
    yield goal("error over the release's", _mean(found["release"]), at_most=1.04 / 1.141)


def run_small(title: str, tables: Sequence[AnyTable]) -> Iterator[bool]:
    found = _compare(title, tables)
    numbers, classes = found[~found["classes"]], found[found["classes"]]
    yield goal("RMSE over the release's", _mean(numbers["release"]), at_most=0.97)
    yield goal("CRPS over the release's", _mean(numbers["crps"]), at_most=0.97)
    yield goal("log loss over the release's", _mean(classes["release"]), at_most=0.93)
    yield goal("worst table", found[["release", "crps"]].max(axis=None), at_most=1.08)
    yield goal("least coverage", numbers["coverage"].min(), at_least=0.91)
    yield goal("greatest coverage", numbers["coverage"].max(), at_most=0.985)
    yield _time_goal(found)


def run_large() -> Iterator[bool]:
    found = _compare("Tables of 3,000 to 30,000 rows", catalogue.LARGE)
    yield goal("error over CatBoost's", _mean(found["peer"]), at_most=1)
    yield goal("time over CatBoost's", _mean(found["time"]), at_most=2)


def record() -> None:
    tables = [*catalogue.arena(0, 1, 2), *catalogue.PRACTICE, *catalogue.DESIGN, *catalogue.UNSEEN]
    found = pd.DataFrame({table.name: score(occamkit, table) for table in tables}).T
    found.to_csv(RELEASE, index_label="table", float_format="%.5g")
