"""Redraw the pictures in docs/gallery."""

import argparse

from examples._runner import EXAMPLES, find, run

parser = argparse.ArgumentParser(prog="python -m examples.gallery", description=__doc__)
parser.add_argument("names", nargs="*", help="such as oil_flow; by default, all")

for pattern in parser.parse_args().names or [""]:
    for name in find(f"gallery/{pattern}"):
        run(name, EXAMPLES.parent / "docs" / "gallery")
