"""Run the speed benchmarks: ``python -m benchmarks.speed [part ...]``."""

import argparse

from benchmarks.speed import bridge, calls, fusion, linear, processes, trees

parts = {
    "scale": processes.scale,  # First, since a child process inherits this one's peak memory.
    "linear": linear.main,
    "calls": calls.main,
    "start_up": processes.start_up,
    "cores": processes.cores,
    "fusion": fusion.main,
    "trees": trees.main,
    "r": bridge.main,
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
for name in parser.parse_args().parts or parts:
    parts[name]()
