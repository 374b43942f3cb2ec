"""Run the simulation study: ``python -m benchmarks.study [part ...]``."""

import argparse
from pathlib import Path

from benchmarks.study import many_arms, paired_coverage
from benchmarks.study.two_arms import PARTS, Study

parts = PARTS | {
    "paired": lambda _: paired_coverage.main(),
    "many_arms": lambda _: many_arms.main(),
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
parser.add_argument("--cache", type=Path, help="a folder that lets an interrupted study resume")
parser.add_argument("--jobs", type=int, help="the number of cores; by default, all")
parser.add_argument("--full", action="store_true", help="500 runs and resamples in every cell")
options = parser.parse_args()
if options.cache:
    options.cache.mkdir(exist_ok=True)
for name in options.parts or parts:
    parts[name](Study(options.cache, options.jobs, options.full))
