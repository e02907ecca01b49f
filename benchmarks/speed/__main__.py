"""python -m benchmarks.speed CORPUS QUERIES: both are JSON Lines with a `text` on each line."""

import argparse
from importlib import import_module

from ..tables import print_table
from .workload import Workload

PARTS = ("building", "hybrid", "keywords", "updates", "serving", "throughput", "cold", "models")
_WITH_MODEL = PARTS[-3:]  # run at one size, where the vectors are real

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus")
parser.add_argument("queries")
parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000, 1_000_000])
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument(
    "--skip", type=int, default=1500, help="pass over this many queries: the first served for profiling"
)
parser.add_argument("--plot", metavar="PNG")
arguments = parser.parse_args()

hybrid = {}
for size in arguments.sizes:
    workload = Workload(arguments.corpus, arguments.queries, size, arguments.skip)
    for part in arguments.parts:
        if part not in _WITH_MODEL or size == min(100_000, max(arguments.sizes)):
            rows = import_module(f".{part}", __package__).run(workload)
            print_table(f"{part}, {size:,} passages", rows)
            if part == "hybrid":
                hybrid[size] = rows
if arguments.plot:
    from .plot import plot

    plot(hybrid, arguments.plot)
