"""Runs ioanet beside Storm, AALpy and a NumPy simulator, as whole processes, and prints the ratios in Markdown.

Exits with status 1 if some value disagrees with a peer's.
"""

import argparse
import os
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from bench import Bench
from groups import GROUPS


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    return f"{name[1] if name else 'unknown processor'}{' with AVX-512' if 'avx512vbmi' in info else ''}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("--group", action="append", choices=GROUPS, help="run only this group; may be repeated")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the workloads and of the runs")
    parser.add_argument("--timeout", type=float, default=60, help="the seconds that each of Storm's engines gets")
    parser.add_argument("--small", action="store_true", help="tiny workloads, to see that the benchmark works")
    parser.add_argument("--only", default="", help="only the rows of `growth` and `reading` that contain this")
    arguments = parser.parse_args()
    print(f"Cores: {len(os.sched_getaffinity(0))}, {processor()}. Seed {arguments.seed}.", end=" ")
    print(f"stormpy {version('stormpy')}, AALpy {version('aalpy')}, NumPy {version('numpy')}.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            Path(os.environ["IOANET"]), Path(folder), arguments.seed, arguments.timeout, arguments.small, arguments.only
        )
        for name in arguments.group or GROUPS:
            GROUPS[name](bench)
    if bench.disagreements:
        sys.exit("\n".join(["Values disagree:", *bench.disagreements]))


if __name__ == "__main__":
    main()
