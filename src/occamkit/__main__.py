"""`python -m occamkit` is the `occamkit` command."""

from occamkit.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
