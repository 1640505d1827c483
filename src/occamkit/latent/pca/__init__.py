"""Principal component analysis, and the lectures' iterative routes to it."""
