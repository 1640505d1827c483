"""When to end a search for hyperparameters."""

from collections.abc import Callable

from scipy.optimize import OptimizeResult


def stop_when_flat(tol: float, patience: int = 3) -> Callable[[OptimizeResult], None]:
    """Return a callback that ends a minimisation once `patience` steps in all gain under `tol`."""
    history = []

    def callback(intermediate_result: OptimizeResult) -> None:
        history.append(intermediate_result.fun)
        if len(history) > patience and history[-1 - patience] - history[-1] < tol:
            raise StopIteration

    return callback
