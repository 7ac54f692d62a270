"""Reproduces Tables 1 to 4 and Figures 6 to 8 of Mao and Jaeger, with IOAlergia and the search side by side.

Usage: python3 examples/paper.py [RAINFALL_TABLE]

Tables 3 and 4 need the table that rainfall/make_table.py makes. The command is $IOANET, or else the release build.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).parent
SOCIAL = EXAMPLES / "social" / "model.toml"
METHODS = ["alergia", "search"]
MEAN_STEPS = 20

# For each template: its nodes, and for each number of symbols the states and transitions that the paper learned.
READER = {121: (6, 10), 404: (5, 16), 627: (5, 22), 809: (5, 25), 1000: (5, 26), 4000: (5, 27)}
READER |= {10_000: (5, 28), 20_000: (5, 28)}
SHARER = {10_000: (8, 49), 20_000: (10, 56), 40_000: (15, 82), 80_000: (21, 98), 100_000: (12, 66)}
SHARER |= {200_000: (10, 56), 400_000: (10, 56), 600_000: (10, 56)}
CURVE_SIZES = [10_000, 40_000, 200_000]

# What takes the place of a model's nodes in Figure 6.
NEW_NETWORK = """
[nodes]
u1 = { template = "sharer", inputs = ["u2", "u3", "u4"] }
u2 = { template = "sharer", inputs = ["u1", "u3", "u5"] }
u3 = { template = "sharer", inputs = ["u1", "u2"] }
u4 = { template = "sharer", inputs = ["u1", "u5"] }
u5 = { template = "reader", inputs = ["u2", "u4"] }
"""

STATIONS = {1: "Acopiara", 4: "Boa Viagem", 8: "Crateús"}
MODELS = {"A": ("all", -0.628, 4, 14), "B": ("structure", -0.623, 4, 14), "C": ("none", -0.622, 3, 10)}


def ioanet(*arguments: object) -> Any:
    binary = os.environ.get("IOANET", EXAMPLES.parent / "target" / "release" / "ioanet")
    done = subprocess.run([binary, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def values(model: Path, *arguments: object) -> list[float]:
    return [result["value"] for result in ioanet("check", model, *arguments)["results"]]


def print_table(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    cells = [header, *([f"{cell:z.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(f"\n{title}\n")
    for row in cells:
        print("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)), flush=True)


def learning_table(title: str, template: str, nodes: int, paper: dict[int, tuple[int, int]], folder: Path) -> None:
    rows = []
    for symbols, (states, transitions) in paper.items():
        runs, data = max(1, round(symbols / nodes / (2 * MEAN_STEPS - 1))), folder / "runs.csv"
        ioanet("simulate", SOCIAL, "--runs", runs, "--mean-steps", MEAN_STEPS, "-o", data)
        row: list[object] = [symbols, runs * nodes, f"{states} / {transitions}"]
        for method in METHODS:
            start, model = time.perf_counter(), folder / f"{template}-{method}-{symbols}.toml"
            learned = ioanet("learn", data, "--network", SOCIAL, "--method", method, "-o", model)["templates"][template]
            row += [f"{learned['states']} / {learned['transitions']}", f"{time.perf_counter() - start:.2f}"]
        rows.append(row)
    header = ["symbols", "sequences", "paper", *itertools.chain(*([method, "seconds"] for method in METHODS))]
    print_table(f"{title}: states / transitions learned for the {template}", header, rows)


def scheduled(name: str) -> str:
    """The scheduler and the nodes of one of the social examples."""
    text = SOCIAL.with_name(name).read_text(encoding="utf-8")
    return text[text.index("\n[templates.scheduler]") :]


def curves(title: str, nodes: str, query: str, folder: Path) -> None:
    models = {"true": SOCIAL}
    for method, symbols in itertools.product(METHODS, CURVE_SIZES):
        models[f"{method} {symbols // 1000}k"] = folder / f"sharer-{method}-{symbols}.toml"
    columns, moved = [], folder / "moved.toml"
    for model in models.values():
        moved.write_text(model.read_text(encoding="utf-8").partition("\n[nodes]")[0] + nodes, encoding="utf-8")
        columns.append(values(moved, f"{query}=? [ F<=L u1=share ]", "--const", "L=0:5:50"))
    print_table(f"{title}: {query}=? [ F<=L u1=share ]", ["L", *models], zip(range(0, 51, 5), *columns, strict=True))


def rainfall(table: Path, folder: Path) -> None:
    data = [table, "--edges", EXAMPLES / "rainfall" / "edges.csv", "--bins", "dry <= 0 < rain"]
    variants = {"alergia": ["--method", "alergia"], "search, no driver": ["--driver", "none"], "search": []}
    rows: list[list[object]] = []
    for name, (share, mean, states, transitions) in MODELS.items():
        rows.append([name, "paper", "", "", "", "", f"{mean:.3f}", states, transitions])
        for variant, flags in variants.items():
            learned = ioanet("learn", *data, *flags, "--share", share, "--folds", 4, "-o", folder / f"{name} {variant}")
            held_out, first = learned["held_out"], next(iter(learned["templates"].values()))
            rows.append([name, variant, *held_out["folds"], held_out["mean"], first["states"], first["transitions"]])
    header = ["model", "method", "fold 1", "fold 2", "fold 3", "fold 4", "mean", "states", "transitions"]
    print_table("Table 3: held-out log-likelihood per station and day", header, rows)

    pairs, rows = list(itertools.permutations(STATIONS, 2)), []
    for name, variant in itertools.product("AB", ["alergia", "search, no driver"]):
        columns = []
        for source, target in pairs:
            later = f'X^K "{STATIONS[target]}"=rain'
            queries = [f'P=? [ {later} || "{STATIONS[source]}"=rain ]', f"P=? [ {later} ]"]
            found = values(folder / f"{name} {variant}", *queries, "--const", "K=1:5")
            columns.append([given - plain for given, plain in zip(found[:5], found[5:], strict=True)])
        rows += [[name, variant, *row] for row in zip(range(2, 7), *columns, strict=True)]
    header = ["model", "method", "L", *(f"{source}→{target}" for source, target in pairs)]
    print_table("Table 4: how much likelier rain is at one station, L - 1 days after rain at another", header, rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        learning_table("Table 1", "reader", 1, READER, folder)
        learning_table("Table 2", "sharer", 4, SHARER, folder)
        curves("Figure 6, in a new network", NEW_NETWORK, "P", folder)
        curves("Figure 7, under a random scheduler", scheduled("uniform.toml"), "P", folder)
        for query in ("Pmin", "Pmax"):
            curves("Figure 8, under a nondeterministic scheduler", scheduled("choosing.toml"), query, folder)
        if len(sys.argv) > 1:
            rainfall(Path(sys.argv[1]), folder)
        else:
            print("\nFor Tables 3 and 4, give the table that examples/rainfall/make_table.py makes.")


if __name__ == "__main__":
    main()
