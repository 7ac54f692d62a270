"""Reading a large table, beside pandas."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import Bench, cost, ratios, table
from measure import measure

RUN_STEPS = 100
BINS = "dry <= 0 < rain"
#: Prints the seconds that reading alone takes, and whether the last cell is rain.
PANDAS = """
import sys, time, pandas
began = time.perf_counter()
last = pandas.read_csv(sys.argv[1]).iloc[-1, -1]
print(time.perf_counter() - began, int(last not in (0, "dry")))
"""


def write_table(path: Path, size: int, nodes: int, cells: list[str], long: bool, seed: int) -> None:
    """Writes whole runs of random `cells` until the file has `size` bytes."""
    rng, names = np.random.default_rng(seed), [f"s{node + 1}" for node in range(nodes)]
    with path.open("w") as file:
        print("run", "time", *(["node", "output"] if long else names), sep=",", file=file)
        run = 0
        while file.tell() < size:
            for time, picks in enumerate(rng.integers(len(cells), size=(RUN_STEPS, nodes)).tolist()):
                row = [cells[pick] for pick in picks]
                lines = [f"{name},{cell}" for name, cell in zip(names, row, strict=True)] if long else [",".join(row)]
                file.writelines(f"{run},{time},{line}\n" for line in lines)
            run += 1


def reading(bench: Bench) -> None:
    size, path = 1_000_000 if bench.small else 100_000_000, bench.folder / "table.csv"
    words, amounts = ["dry", "rain"], ["0"] * 600 + [f"{tenths / 10}" for tenths in range(1, 401)]
    shapes = [("wide, 100 nodes, numbers", 100, amounts), ("wide, 100 nodes", 100, words), ("wide, 5 nodes", 5, words)]

    def rows() -> Iterator[list[object]]:
        for shape, nodes, cells in [*shapes, ("long, 100 nodes", 100, words)]:
            write_table(path, size, nodes, cells, shape.startswith("long"), bench.seed)
            options = ["--from", path, *(["--bins", BINS] if cells is amounts else [])]
            ours = measure(bench.command("check", bench.model("ring", nodes), f"P=? [ s{nodes}=rain ]", *options))
            theirs = measure([sys.executable, "-c", PANDAS, path])
            seconds, is_rain = map(float, theirs.output.split())
            agrees = bench.agreement(shape, json.loads(ours.output)["results"][0]["value"], is_rain, 0)
            yield [shape, cost(ours), cost(theirs), *ratios(ours, theirs), f"{seconds / ours.seconds:.1f}", agrees]

    heads = ["table", "ioanet", "pandas", "times faster", "times smaller", "faster than `read_csv` alone", "agree"]
    table(f"Reading a table of {size // 1_000_000} MB", heads, rows())
