"""Generated tables for the workloads. Each is made once in a run of the benchmark."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from bench import Bench, flags
from measure import once


def random_graph(bench: Bench, size: int, degree: int, ill_every: int = 10) -> dict[str, object]:
    """The options that put the epidemic's templates on a random graph, with `degree` edges for each node."""
    nodes, edges = bench.folder / f"nodes-{size}-{ill_every}.csv", bench.folder / f"edges-{size}-{degree}.csv"
    if not nodes.exists():
        rows = (f"p{i},{'person' if i % ill_every else 'first'}\n" for i in range(size))
        nodes.write_text("node,template\n" + "".join(rows))
    if not edges.exists():
        pairs = np.random.default_rng(bench.seed).integers(0, size, (degree * size, 2)).tolist()
        edges.write_text("source,target\n" + "".join(f"p{a},p{b}\n" for a, b in pairs if a != b))
    return {"nodes": nodes, "edges": edges}


def runs_of(bench: Bench, model: Path, runs: int, steps: int, wiring: dict[str, object] | None = None) -> Path:
    """A simulated table."""
    path = bench.folder / f"runs-{abs(hash((model, runs, steps, str(wiring))))}.csv"
    if not path.exists():
        once(bench.command("simulate", model, "--runs", runs, "--steps", steps, *flags(wiring or {}), "-o", path))
    return path


def saved_as(wide: Path, form: str) -> Path:
    """A simulated table again: `long`, with `gaps` in a tenth of its cells, or in the format `gz`, `parquet` or `xlsx`."""
    frame, path = pd.read_csv(wide, index_col=["run", "time"]), wide.with_suffix(f".{form}")
    match form:
        case "long":
            frame.melt(var_name="node", value_name="output", ignore_index=False).sort_index(kind="stable").to_csv(path)
        case "gaps":
            frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1).to_csv(path)
        case "gz":
            path.write_bytes(gzip.compress(wide.read_bytes(), 1))
        case "parquet":
            frame.reset_index().to_parquet(path)
        case "xlsx":
            frame.reset_index().to_excel(path, index=False)
    return path


def dice(bench: Bench, sides: int) -> Path:
    """20,000 rows of one node, whose output moves on by up to two."""
    path, moves = bench.folder / f"dice-{sides}.csv", np.random.default_rng(bench.seed).integers(0, 3, 20_000)
    path.write_text("die\n" + "".join(f"o{side}\n" for side in moves.cumsum() % sides))
    return path
