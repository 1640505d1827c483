"""The work of a fit: what is tried, how it is shared out, and about what it will take."""

from dataclasses import dataclass

from joblib.parallel import get_active_backend

from occamkit._cores import allowed_cores
from occamkit._memory import available_bytes
from occamkit._numerals import count
from occamkit.workflow.candidates._candidate import BASELINE, Candidate
from occamkit.workflow.stacking._folds import Folds

# Starting a process takes seconds, and its imports take this much memory.
_SECONDS_TO_SHARE, _PROCESS_BYTES = 8, 2.5e8
# A fit this large keeps every core busy by itself, so more processes would only cost memory.
_LARGE_FIT_BYTES = 3e8


@dataclass(frozen=True)
class Plan:
    """n_jobs : for joblib. `seconds` and `n_bytes` are rough."""

    candidates: list[Candidate]
    folds: Folds
    n_jobs: int
    seconds: float
    n_bytes: float

    @classmethod
    def make(
        cls, candidates: list[Candidate], folds: Folds, n_columns: int, n_jobs: int | None
    ) -> "Plan":
        n = folds.n_rows
        sizes = [n, *(n - len(rows) for rows in folds.hidden)]
        seconds = sum(
            candidate.cost(size, n_columns).seconds
            for candidate in candidates
            for size in sizes[: folds.n_splits(candidate) + 1]
        )
        each = sorted(8 * c.cost(n, n_columns).values for c in candidates)
        table = 5 * 8 * n * n_columns
        if n_jobs is None:
            n_jobs = _sensible_jobs(seconds, each[-1])
        workers = n_jobs if n_jobs > 0 else allowed_cores()
        together = max(workers * each[-1] + (workers - 1) * _PROCESS_BYTES, sum(each[-3:]))
        return cls(candidates, folds, n_jobs, seconds / workers, _PROCESS_BYTES + table + together)

    def sentences(self) -> tuple[str, ...]:
        n, tried = self.folds.n_rows, [c for c in self.candidates if c.name != BASELINE]
        names = ", ".join(
            c.name + (f" ({c.rows_of(n):,} rows)" if c.rows_of(n) < n else "") for c in tried
        )
        n_fits = len(self.folds.tests) + 1
        n_checked = sum(len(check.scored) for check in self.folds.checks)
        return (
            f"{count(len(tried), 'model')} on {count(n, 'row')}: {names}.",
            f"Each is fitted up to {n_fits} times, to check it on {n_checked:,} rows.",
        )

    def forecast(self) -> str:
        return f"That takes {_duration(self.seconds)} and about {self.n_bytes / 1e9:.1f} GB."


def _sensible_jobs(seconds: float, largest_bytes: float) -> int:
    backend, configured = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        return -1
    if configured not in (None, 1):
        return int(configured)
    if seconds < _SECONDS_TO_SHARE or largest_bytes > _LARGE_FIT_BYTES:
        return 1
    affordable = available_bytes() / 2 / (largest_bytes + _PROCESS_BYTES)
    return max(int(min(allowed_cores(), affordable, 2 * seconds / _SECONDS_TO_SHARE)), 1)


def _duration(seconds: float) -> str:
    if seconds < 5:
        return "a few seconds"
    return (
        f"roughly {5 * round(seconds / 5)} seconds"
        if seconds < 90
        else f"roughly {seconds / 60:.0f} minutes"
    )
