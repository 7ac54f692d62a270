"""Every command at one size and at ten times that, as a process and as a call from Python."""

import importlib.util
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import Bench, cost, table
from measure import measure, once

#: Prints the seconds that one call takes, with its files read, but without starting Python.
CALL = """
import json, sys, time, ioanet
name, arguments, options = json.loads(sys.argv[1])
if "const" in options:
    options["const"] = {"L": range(int(options["const"].removeprefix("L=0:")) + 1)}
began = time.perf_counter()
getattr(ioanet, name)(*arguments, **options)
print(time.perf_counter() - began)
"""


class Task(NamedTuple):
    """A command, its arguments, its options by their names in Python, and the file that it writes."""

    command: str
    arguments: list[object]
    options: dict[str, object]
    output: str | None = None


def flags(options: dict[str, object]) -> list[str]:
    return [word for name, value in options.items() for word in ("--" + name.strip("_").replace("_", "-"), str(value))]


def random_graph(bench: Bench, size: int, degree: int) -> dict[str, object]:
    """The options that put the epidemic's templates on a random graph, with a tenth of the nodes ill."""
    nodes, edges = (bench.folder / f"{name}-{size}-{degree}.csv" for name in ("nodes", "edges"))
    if not edges.exists():
        nodes.write_text("node,template\n" + "".join(f"p{i},{'person' if i % 10 else 'first'}\n" for i in range(size)))
        pairs = np.random.default_rng(bench.seed).integers(0, size, (degree * size, 2)).tolist()
        edges.write_text("source,target\n" + "".join(f"p{a},p{b}\n" for a, b in pairs))
    return {"nodes": nodes, "edges": edges}


def runs_of(bench: Bench, model: Path, runs: int, steps: int, wiring: dict[str, object] | None = None) -> Path:
    """A simulated table."""
    path = bench.folder / f"runs-{abs(hash((model, runs, steps, str(wiring))))}.csv"
    if not path.exists():
        once(bench.command("simulate", model, "--runs", runs, "--steps", steps, *flags(wiring or {}), "-o", path))
    return path


def as_long(wide: Path) -> Path:
    header, *rows = (line.split(",") for line in wide.read_text().splitlines())
    cells = (
        f"{row[0]},{row[1]},{node},{cell}\n" for row in rows for node, cell in zip(header[2:], row[2:], strict=True)
    )
    wide.with_suffix(".long.csv").write_text("run,time,node,output\n" + "".join(cells))
    return wide.with_suffix(".long.csv")


def tasks(bench: Bench) -> Iterator[tuple[str, int, Callable[[int], Task]]]:
    """Each workload: what grows, its smaller size, and the task at a size."""
    social, people = bench.model("social", 5), bench.model("epidemic", 3)

    def ring(size: int) -> Path:
        return bench.model("ring", size)

    def learn(runs: Path, **options: object) -> Task:
        return Task("learn", [runs], options, "learned.toml")

    def spread(size: int, degree: int, **options: object) -> Task:
        graph = random_graph(bench, size, degree)
        return learn(runs_of(bench, people, 4, 50, graph), edges=graph["edges"], **options)

    def check(model: Path, asked: str, **options: object) -> Task:
        return Task("check", [model, asked], options)

    yield "`learn`: runs of 10 steps", 2000, lambda n: learn(runs_of(bench, social, n, 10), network=social)
    yield "`learn`: steps of one run", 20_000, lambda n: learn(runs_of(bench, social, 1, n), network=social)
    yield (
        "`learn --method alergia`: runs",
        2000,
        lambda n: learn(runs_of(bench, social, n, 10), network=social, method="alergia"),
    )
    yield "`learn --folds 4`: runs", 500, lambda n: learn(runs_of(bench, social, n, 10), network=social, folds=4)
    yield "`learn`: nodes of degree 3", 300, lambda n: spread(n, 3)
    yield "`learn`: the degree of 1,000 nodes", 10, lambda n: spread(1000, n)
    yield "`learn --share structure`: nodes", 300, lambda n: spread(n, 3, share="structure")
    yield "`learn --share none`: nodes", 300, lambda n: spread(n, 3, share="none")
    yield "`learn --find-inputs 2`: nodes", 20, lambda n: learn(runs_of(bench, ring(n), 1, 2000), find_inputs=2)
    yield "`score`: runs, wide", 10_000, lambda n: Task("score", [social, runs_of(bench, social, n, 10)], {})
    yield "`score`: runs, long", 4000, lambda n: Task("score", [social, as_long(runs_of(bench, social, n, 10))], {})
    yield "`simulate`: runs", 5000, lambda n: Task("simulate", [social], {"runs": n}, "runs.csv")
    yield "`simulate`: steps", 100_000, lambda n: Task("simulate", [social], {"steps": n}, "runs.csv")
    yield "`simulate`: nodes", 10_000, lambda n: Task("simulate", [people], random_graph(bench, n, 5), "runs.csv")
    yield "`check`: templates in the file", 2000, lambda n: check(ring(n), "P=? [ X^5 s1=rain ]")
    yield "`check`: the step bound", 5000, lambda n: check(ring(7), f"P=? [ F<={n} count(rain)>=7 ]")
    yield "`check`: a sweep", 5000, lambda n: check(ring(7), "P=? [ F<=L count(rain)>=7 ]", const=f"L=0:{n}")
    yield (
        "`check`, simulated: nodes",
        1000,
        lambda n: check(people, f"P=? [ X^20 count(ill)>={n * 59 // 100} ]", **random_graph(bench, n, 5)),
    )
    yield (
        "`check --against`: runs",
        200,
        lambda n: check(social, "P=? [ F<=3 u1=share ]", against=runs_of(bench, social, n, 50)),
    )
    yield "`forecast`: nodes", 300, lambda n: Task("forecast", [people], random_graph(bench, n, 5))
    yield "`show`: templates", 2000, lambda n: Task("show", [ring(n)], {})
    yield "`show`, a report: nodes", 2000, lambda n: Task("show", [people], random_graph(bench, n, 3), "report.html")
    yield "`export --to prism`: templates", 1000, lambda n: Task("export", [ring(n)], {"to": "prism"}, "model.prism")


def from_python(bench: Bench, task: Task) -> str:
    if importlib.util.find_spec("ioanet") is None:
        return "not installed"
    written = [bench.folder / task.output] if task.output and task.command != "learn" else []
    name = "simulate_to" if task.command == "simulate" else task.command
    call = json.dumps([name, task.arguments + written, task.options | {"seed": bench.seed}], default=str)
    return f"{float(measure([sys.executable, '-c', CALL, call]).output):.3g} s"


def growth(bench: Bench) -> None:
    def rows() -> Iterator[list[object]]:
        for name, full, make in tasks(bench):
            size = max(2, full // 20) if bench.small else full
            runs = []
            for task in (make(size), large := make(10 * size)):
                written = ["-o", bench.folder / task.output] if task.output else []
                runs.append(measure(bench.command(task.command, *task.arguments, *flags(task.options), *written)))
            ratio = f"{runs[1].seconds / runs[0].seconds:.1f}"
            yield [name, f"{size:,}", *map(cost, runs), ratio, from_python(bench, large)]

    heads = ["what grows", "size", "command", "at ten times the size", "growth", "that call from Python"]
    table("Each command at ten times the size", heads, rows())
