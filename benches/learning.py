"""Measures the learner: how little data it needs, and how well it predicts.

The parts are `found` (known templates from simulated data), `sparse`, `inputs`, `scale` (one long run) and `real`.
"""

import argparse
import collections
import csv
import itertools
import math
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from measure import Measured, once

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests" / "reference"))

import network
import workloads

Model = dict[str, Any]
MEAN_STEPS = 20


def ioanet(*arguments: object) -> Measured:
    run = once([os.environ.get("IOANET", ROOT / "target" / "release" / "ioanet"), *arguments, "--json"])
    assert run is not None
    return run


def members(model: Model, template: str) -> list[str]:
    return [name for name, node in model["nodes"].items() if node["template"] == template]


def simulate(model: Model, template: str, symbols: int, seed: int, one_run: bool = False) -> None:
    """Writes truth.toml, outline.toml and train.csv, with about this many symbols for the template."""
    network.save(model, "truth.toml")
    network.save(network.unlearned(model), "outline.toml")
    each = symbols / len(members(model, template))
    runs = ["--mean-steps", MEAN_STEPS, "--runs", round(each / (2 * MEAN_STEPS - 1))]
    shape = ["--steps", round(each / 2)] if one_run else runs
    ioanet("simulate", "truth.toml", *shape, "--seed", seed, "-o", "train.csv")


def blank(source: Path, target: Path, share: float, seed: int) -> None:
    """Copies a table whose first two columns are run and time, with a share of the other cells empty."""
    rng = random.Random(seed)
    header, *rows = csv.reader(source.read_text(encoding="utf-8").splitlines())
    rows = [row[:2] + ["" if rng.random() < share else cell for cell in row[2:]] for row in rows]
    with target.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def common_states(model: Model, name: str) -> int:
    """The states of the true template that train.csv visits at least 20 times."""
    template, visits = model["templates"][name], collections.Counter[str]()
    targets: dict[tuple[str, Any], dict[str, str]] = {}
    for first, *steps in network.sequences(model, network.read_observations("train.csv"), name):
        state = next(state for state in network.initial(template) if template["states"][state] == first)
        visits[state] += 1
        for on, output in steps:
            if (state, on) not in targets:
                targets[state, on] = {template["states"][to]: to for to in network.row(template, state, on)["to"]}
            state = targets[state, on][output]
            visits[state] += 1
    return sum(count >= 20 for count in visits.values())


def loss(path: str, nodes: list[str]) -> float:
    scores = ioanet("score", path, "test.csv").result["nodes"]
    return -statistics.mean(node["log_likelihood_per_step"] for node in scores if node["node"] in nodes)


class Case(NamedTuple):
    name: str
    model: Callable[[int], Model]
    template: str
    symbols: int
    one_run: bool = False
    missing: float = 0


def social(_seed: int) -> Model:
    return network.load(ROOT / "examples" / "social" / "model.toml")


CASES = [
    Case("sharer", social, "sharer", 10_000),
    Case("reader", social, "reader", 5_000),
    Case("driven 20", lambda seed: workloads.driven(20, seed), "unit", 10_000),
    Case("driven 20, one run", lambda seed: workloads.driven(20, seed), "unit", 20_000, one_run=True),
    Case("driven 20, 5% missing", lambda seed: workloads.driven(20, seed), "unit", 30_000, missing=0.05),
    Case("driven 60", lambda seed: workloads.driven(60, seed), "unit", 50_000),
    Case("driven 200", lambda seed: workloads.driven(200, seed), "unit", 500_000),
]


def found(options: argparse.Namespace) -> None:
    """A template is found with its true number of states, rare ones aside, and an excess loss of at most 0.01."""
    for case in (case for case in CASES if options.only in case.name):
        hits, drivers, states, losses, runs = 0, 0, [], [], []
        for seed in options.seeds:
            model = case.model(seed)
            simulate(model, case.template, case.symbols, seed, case.one_run)
            least, most = common_states(model, case.template), len(model["templates"][case.template]["states"])
            if case.missing:
                blank(Path("train.csv"), Path("train.csv"), case.missing, seed)
            runs.append(ioanet("learn", "train.csv", "--network", "outline.toml", "-o", "learned.toml"))
            shape = ["--steps", 100_000] if case.one_run else ["--mean-steps", MEAN_STEPS, "--runs", 5000]
            ioanet("simulate", "truth.toml", *shape, "--seed", seed + 1_000_000, "-o", "test.csv")
            nodes = members(model, case.template)
            losses.append(loss("learned.toml", nodes) - loss("truth.toml", nodes))
            states.append(runs[-1].result["templates"][case.template]["states"])
            hits += least <= states[-1] <= most and losses[-1] <= 0.01
            drivers += runs[-1].result["driver"] is not None
        print(
            f"{case.name}, {case.symbols:,} symbols: found {hits} of {len(runs)}; states {states};",
            f"excess loss {statistics.median(losses):.4f} (worst {max(losses):.4f}); {drivers} drivers;",
            timing(sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]),
        )


def timing(run: Measured) -> str:
    return f"{run.seconds:.2f} s ({run.cpu_seconds:.2f} s of CPU)"


def chain_score(run: dict[str, list[str]], folds: int) -> float:
    """The held-out mean of a first-order chain with add-one smoothing, over blocks of time."""
    length, outputs = len(next(iter(run.values()))), {output for column in run.values() for output in column}
    means = []
    for fold in range(folds):
        held = range(fold * length // folds, (fold + 1) * length // folds)
        steps = [(t, column[t - 1] if t else None, column[t]) for column in run.values() for t in range(length)]
        pairs = collections.Counter((a, b) for t, a, b in steps if t not in held and t - 1 not in held)
        rows = {a: sum(pairs[a, b] + 1 for b in outputs) for a in [None, *outputs]}
        overall = collections.Counter(b for t, _, b in steps if t not in held)
        first = {b: (overall[b] + 1) / (overall.total() + len(outputs)) for b in outputs}
        chances = [(pairs[a, b] + 1) / rows[a] if t else first[b] for t, a, b in steps if t in held]
        means.append(statistics.mean(map(math.log, chances)))
    return statistics.mean(means)


def sparse(options: argparse.Namespace) -> None:
    """20 nodes in a ring with chords, 100 steps, and a rare output that may or may not spread."""
    leads = []
    for seed, spread, stay in itertools.product(options.seeds, [0, 0.1], [0.02, 0.4]):
        catch = {"none": 0.015, "some": 0.015 + spread}
        rows = [{"from": "well", "on": on, "to": {"ill": p, "well": 1 - p}} for on, p in catch.items()]
        person = {
            "aggregate": {"kind": "count", "of": ["ill"], "bins": "none < 1 <= some"},
            "initial": {"well": 0.97, "ill": 0.03},
            "states": {"well": "well", "ill": "ill"},
            "transitions": [*rows, {"from": "ill", "to": {"ill": stay, "well": 1 - stay}}],
        }
        nodes = {name: {**node, "template": "person"} for name, node in workloads.social(20, seed)["nodes"].items()}
        simulate({"templates": {"person": person}, "nodes": nodes}, "person", 4000, seed, one_run=True)
        edges = [f"{source},{name}\n" for name, node in nodes.items() for source in node["inputs"]]
        Path("edges.csv").write_text("".join(["source,target\n", *edges]))
        learned = ioanet("learn", "train.csv", "--edges", "edges.csv", "--folds", 4, "-o", "learned.toml").result
        leads.append(learned["held_out"]["mean"] - chain_score(network.read_observations("train.csv")[0], 4))
    print(f"sparse, {len(leads)} tables: lead over a smoothed chain from {min(leads):.4f} to {max(leads):.4f}")


def inputs(options: argparse.Namespace) -> None:
    for size, seeds in [(30, options.seeds), (500, options.seeds[:1])]:
        right = wrong = 0
        for seed in seeds:
            model = workloads.ring(size, seed)
            simulate(model, "t1", 10_000, seed, one_run=True)
            run = ioanet("learn", "train.csv", "--find-inputs", 2, "-o", "learned.toml")
            for name, node in network.load("learned.toml")["nodes"].items():
                true, chosen = set(model["nodes"].get(name, {}).get("inputs", [])), set(node.get("inputs", []))
                right, wrong = right + len(true & chosen), wrong + len(chosen - true)
        print(f"ring {size}, 5,000 steps: {right} of {size * len(seeds)} edges, {wrong} false; {timing(run)}")


def scale(options: argparse.Namespace) -> None:
    """One run of a million steps."""
    simulate(workloads.driven(20, options.seeds[0]), "unit", 2_000_000, options.seeds[0], one_run=True)
    for method in ("alergia", "search"):
        run = ioanet("learn", "train.csv", "--network", "outline.toml", "--method", method, "-o", "learned.toml")
        states = run.result["templates"]["unit"]["states"]
        print(f"driven 20, one run of a million steps, {method}: {states} states, {timing(run)}")


RAIN = "dry <= 0 < rain"
REAL = [
    *(("ceara", RAIN, f"--method alergia --share {share}") for share in ("all", "structure", "none")),
    ("ceara", RAIN, ""),
    ("ceara", RAIN, "--share structure"),
    ("flu-bybw", "well <= 0 < ill", ""),
    ("flu-bybw", "well <= 0 < ill", "--driver none"),
    ("los-loop", "jam < 35 <= slow < 55 <= free", ""),
    ("los-loop", "jam < 35 <= slow < 55 <= free", "--driver none"),
    ("ceara-large", RAIN, "--method alergia"),
    ("ceara-large", RAIN, ""),
]


def real(options: argparse.Namespace) -> None:
    """Held-out means over four folds, on the data sets in the folder IOANET_DATA."""
    if not options.data:
        return print("real data: skipped, as IOANET_DATA is not set")

    def learn(table: Path, name: str, bins: str, *flags: str) -> Measured:
        edges = options.data / name / "edges.csv"
        return ioanet("learn", table, "--edges", edges, "--bins", bins, *flags, "-o", "learned.toml")

    for name, bins, flags in (case for case in REAL if options.only in f"{case[0]} {case[2]}."):
        run = learn(options.data / name / "observations.csv", name, bins, *flags.split(), "--folds", "4")
        states = next(iter(run.result["templates"].values()))["states"]
        regimes = (run.result["driver"] or {"regimes": 0})["regimes"]
        print(
            f"{name} {flags}: {run.result['held_out']['mean']:.4f}; {states} states, {regimes} regimes; {timing(run)}"
        )
    whole, scores = options.data / "ceara" / "observations.csv", []
    blank(whole, Path("blanked.csv"), 0.05, options.seeds[0])
    for table in (Path("blanked.csv"), whole):
        learn(table, "ceara", RAIN)
        scores.append(ioanet("score", "learned.toml", whole).result["log_likelihood_per_step"])
    print(f"ceara, scored on the whole table: {scores[0]:.4f} with 5% of the cells blanked, {scores[1]:.4f} without")
    [wet] = ioanet("check", "learned.toml", "P=? [ X^45 count(rain)>=8 ]").result["results"]
    print(f"ceara: eight or more stations are wet on day 45 with probability {wet['value']:.3f}")


def main() -> None:
    parts = {part.__name__: part for part in (found, sparse, inputs, scale, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", dest="parts", action="append", choices=parts, help="run only this; may be repeated")
    parser.add_argument("--seed", type=int, default=100, help="the first seed")
    parser.add_argument("--repeats", type=int, default=10, help="the number of seeds")
    parser.add_argument("--only", default="", help="only the cases of `found` and `real` whose names contain this")
    options = parser.parse_args()
    options.seeds = range(options.seed, options.seed + options.repeats)
    options.data = Path(os.environ["IOANET_DATA"]).resolve() if "IOANET_DATA" in os.environ else None
    if "IOANET" in os.environ:
        os.environ["IOANET"] = str(Path(os.environ["IOANET"]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.parts or parts:
            parts[name](options)


if __name__ == "__main__":
    main()
