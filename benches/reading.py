"""Reading a large table, beside pandas."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from bench import Bench, cost, ratios, table
from measure import measure

WORDS = ["dry", "rain"]
AMOUNTS = ["0"] * 600 + [f"{tenths / 10}" for tenths in range(1, 401)]
BINS = "dry <= 0 < rain"
#: Prints the seconds that reading alone takes, and whether the last cell is rain.
PANDAS = """
import sys, time, pandas
began = time.perf_counter()
last = pandas.read_csv(sys.argv[1]).iloc[-1, -1]
print(time.perf_counter() - began, int(last not in (0, "dry")))
"""


class Shape(NamedTuple):
    """Runs of 100 steps, laid out in some way."""

    nodes: int
    cells: list[str]
    layout: Literal["wide", "quoted", "dated", "long", "shuffled"] = "wide"


SHAPES = {
    "wide, 100 nodes, numbers": Shape(100, AMOUNTS),
    "wide, 100 nodes": Shape(100, WORDS),
    "wide, 100 nodes, in quotes": Shape(100, WORDS, "quoted"),
    "wide, 5 nodes": Shape(5, WORDS),
    "wide, 5 nodes, with dates": Shape(5, WORDS, "dated"),
    "long, 100 nodes": Shape(100, WORDS, "long"),
    "long, 100 nodes, shuffled": Shape(100, WORDS, "shuffled"),
}


def write_table(path: Path, shape: Shape, runs: int, seed: int) -> None:
    """Writes random cells. The last one is that of the last node, at the last time."""
    rng, row, cells = np.random.default_rng(seed), np.arange(100 * runs), pl.Series(shape.cells)
    columns = {f"s{node + 1}": cells.gather(rng.integers(len(cells), size=len(row))) for node in range(shape.nodes)}
    frame = pl.DataFrame({"run": row // 100, "time": row % 100, **columns})
    if shape.layout == "dated":
        frame = frame.with_columns(time=pl.Series(np.datetime64("2000-01-01") + row % 100 + row // 100 % 1000))
    if shape.layout in ("long", "shuffled"):
        frame = frame.unpivot(index=["run", "time"], variable_name="node", value_name="output")
        frame = frame.sort("run", "time", maintain_order=True)
    if shape.layout == "shuffled":
        frame = frame[[*rng.permutation(len(frame) - 1).tolist(), len(frame) - 1]]
    frame.write_csv(path, quote_style="non_numeric" if shape.layout == "quoted" else "necessary")


def reading(bench: Bench) -> None:
    size, path = 1_000_000 if bench.small else 100_000_000, bench.folder / "table.csv"

    def rows() -> Iterator[list[object]]:
        for name, shape in SHAPES.items():
            if bench.only not in name:
                continue
            runs = 10
            for _ in range(2):  # Larger numbers of runs take more digits.
                write_table(path, shape, runs, bench.seed)
                runs = max(1, runs * size // path.stat().st_size)
            write_table(path, shape, runs, bench.seed)
            options = ["--from", path, *(["--bins", BINS] if shape.cells is AMOUNTS else [])]
            asked = f"P=? [ s{shape.nodes}=rain ]"
            ours = measure(bench.command("check", bench.model("ring", shape.nodes), asked, *options))
            theirs = measure([sys.executable, "-c", PANDAS, path])
            seconds, is_rain = map(float, theirs.output.split())
            agrees = bench.agreement(name, json.loads(ours.output)["results"][0]["value"], is_rain, 0)
            yield [name, cost(ours), cost(theirs), *ratios(ours, theirs), f"{seconds / ours.seconds:.1f}", agrees]

    heads = ["table", "ioanet", "pandas", "times faster", "times smaller", "faster than `read_csv` alone", "agree"]
    table(f"Reading a table of {size // 1_000_000} MB", heads, rows())
