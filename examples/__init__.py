"""Scripts that show occamkit at work. `python -m examples --help` says how to run them."""
