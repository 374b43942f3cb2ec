"""Run the speed benchmarks: ``python -m benchmarks.speed [part ...]``.

`targets` and `calls` write their tables to benchmarks/results, and the others print theirs.
"""

import argparse

from benchmarks.speed import calls, fusion, linear, targets, trees

parts = {part.__name__.split(".")[-1]: part for part in (targets, calls, linear, fusion, trees)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
for name in parser.parse_args().parts or parts:
    parts[name].main()
