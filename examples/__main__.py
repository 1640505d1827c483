"""Run examples, and keep their pictures in one folder."""

import argparse
from pathlib import Path

from examples._runner import find, run

parser = argparse.ArgumentParser(prog="python -m examples", description=__doc__)
parser.add_argument("names", nargs="*", help="such as mlp, rl/tetris or nn; by default, all")
parser.add_argument("--quick", action="store_true", help="use smaller sizes, as the tests do")
parser.add_argument("--out", type=Path, default="build/examples", help="default: %(default)s")
options = parser.parse_args()

for name in [name for pattern in options.names or [""] for name in find(pattern)]:
    print(f"\n{name}", flush=True)
    run(name, options.out / Path(name).parent, quick=options.quick)
print(f"\nAny pictures are in {options.out}")
