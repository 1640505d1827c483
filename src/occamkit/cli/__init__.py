"""The `occamkit` command. Commands import the library only when run, so that help is quick."""

from occamkit.cli._app import app, main

__all__ = ["app", "main"]
