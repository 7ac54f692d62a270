"""The commands and options that are timed at two sizes."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench import Bench
from extremes import clocks
from inputs import dice, random_graph, runs_of, saved_as
from measure import once


class Task(NamedTuple):
    """A command, its arguments, its options by their names in Python, and the file or plot that it writes."""

    command: str
    arguments: list[object]
    options: dict[str, object]
    output: str | None = None


#: What grows, its smaller size, and the task at a size.
Tasks = Iterator[tuple[str, int, Callable[[int], Task]]]


def learning(bench: Bench) -> Tasks:
    social, people = bench.model("social", 5), bench.model("epidemic", 3)

    def learn(runs: Path, **options: object) -> Task:
        return Task("learn", [runs], options, "learned.toml")

    def short(runs: int, form: str | None = None, **options: object) -> Task:
        table = runs_of(bench, social, runs, 10)
        return learn(saved_as(table, form) if form else table, network=social, **options)

    def spread(size: int, degree: int, **options: object) -> Task:
        graph = random_graph(bench, size, degree)
        return learn(runs_of(bench, people, 4, 50, graph), edges=graph["edges"], **options)

    def stations(size: int, steps: int) -> Path:
        return runs_of(bench, bench.model("ring", size), 1, steps)

    yield "`learn`: runs of 10 steps", 4000, short
    yield "`learn`: steps of one run", 40_000, lambda n: learn(runs_of(bench, social, 1, n), network=social)
    yield "`learn`, with gaps: runs", 2000, lambda n: short(n, "gaps")
    yield "`learn --method alergia`: runs", 4000, lambda n: short(n, method="alergia")
    yield "`learn --epsilon cv`: runs", 2000, lambda n: short(n, method="alergia", epsilon="cv")
    yield "`learn --folds 4`: runs", 500, lambda n: short(n, folds=4)
    yield "`learn`: outputs", 30, lambda n: learn(dice(bench, n))
    yield "`learn`: templates", 200, lambda n: learn(stations(n, 500), network=bench.model("ring", n))
    yield "`learn`: nodes of degree 3", 500, lambda n: spread(n, 3)
    yield "`learn`: the degree of 1,000 nodes", 10, lambda n: spread(1000, n)
    yield "`learn --share structure`: nodes", 500, lambda n: spread(n, 3, share="structure")
    yield "`learn --share none`: nodes", 500, lambda n: spread(n, 3, share="none")
    yield "`learn --driver 3`: nodes", 200, lambda n: spread(n, 3, driver=3)
    yield "`learn --find-inputs 2`: nodes", 30, lambda n: learn(stations(n, 2000), find_inputs=2)


def tables(bench: Bench) -> Tasks:
    social, people = bench.model("social", 5), bench.model("epidemic", 3)

    def score(runs: int, form: str | None = None) -> Task:
        table = runs_of(bench, social, runs, 10)
        return Task("score", [social, saved_as(table, form) if form else table], {})

    yield "`score`: runs", 20_000, score
    yield "`score`, long: runs", 5000, lambda n: score(n, "long")
    yield "`score`, with gaps: runs", 5000, lambda n: score(n, "gaps")
    yield "`score`, gzipped: runs", 20_000, lambda n: score(n, "gz")
    yield "`score`, Parquet: runs", 20_000, lambda n: score(n, "parquet")
    yield "`score`, `.xlsx`: runs", 1000, lambda n: score(n, "xlsx")
    yield "`simulate`: runs", 5000, lambda n: Task("simulate", [social], {"runs": n}, "runs.csv")
    yield "`simulate`: steps", 100_000, lambda n: Task("simulate", [social], {"steps": n}, "runs.csv")
    yield "`simulate`: nodes", 10_000, lambda n: Task("simulate", [people], random_graph(bench, n, 5), "runs.csv")


def checking(bench: Bench) -> Tasks:
    social, people, seven = bench.model("social", 5), bench.model("epidemic", 3), bench.model("ring", 7)
    flood, share = "P=? [ F<={} count(rain)>=7 ]".format, "P=? [ F<=3 u1=share ]"

    def check(model: Path, asked: str, output: str | None = None, **options: object) -> Task:
        return Task("check", [model, asked], options, output)

    def crowd(size: int, asked: str, **options: object) -> Task:
        return check(people, asked, None, **random_graph(bench, size, 5), **options)

    def choose(steps: int) -> Task:
        asked = f"Pmax=? [ F<={steps} count(won)>=3 ]"
        return check(bench.model("trapped", 4, choices=True), asked, strategy=bench.folder / "strategy.json")

    def doubt(steps: int) -> Task:
        runs, learned = runs_of(bench, social, 500, 10), bench.folder / "counted.toml"
        once(bench.command("learn", runs, "--network", social, "-o", learned))
        return check(learned, f"P=? [ X^{steps} u1=share ]", uncertainty=True)

    yield "`check`: templates in the file", 3000, lambda n: check(bench.model("ring", n), "P=? [ X^5 s1=rain ]")
    yield "`check`: the step bound", 5000, lambda n: check(seven, flood(n))
    yield "`check --const`: a sweep", 5000, lambda n: check(seven, flood("L"), const=f"L=0:{n}")
    yield "`check --plot`: a sweep", 5000, lambda n: check(seven, flood("L"), "plot.svg", const=f"L=0:{n}")
    yield "`check --strategy`: the step bound", 20, choose
    yield "`check --uncertainty`: the step bound", 3, doubt
    yield "`check --from`: steps", 200_000, lambda n: check(social, share, from_=runs_of(bench, social, 1, n))
    yield "`check --against`: runs", 500, lambda n: check(social, share, against=runs_of(bench, social, n, 50))
    yield "`check`, simulated: nodes", 2000, lambda n: crowd(n, f"P=? [ X^20 count(ill)>={n * 59 // 100} ]")
    yield "`check`, simulated: the step bound", 50, lambda n: crowd(1000, f"P=? [ X^{n} count(ill)>=590 ]")
    yield (
        "`check --relative-error`: the step bound",
        10,
        lambda n: check(bench.model("ring", 30), f"P=? [ F<={n} count(rain)>=27 ]", relative_error=0.1),
    )
    yield "`forecast`: nodes", 1000, lambda n: Task("forecast", [people], random_graph(bench, n, 5))
    yield "`forecast --plot`: steps", 500, lambda n: Task("forecast", [seven], {"steps": f"1:{n}"}, "plot.svg")
    yield (
        "`influence --plot`: nodes, in all pairs",
        20,
        lambda n: Task("influence", [bench.model("ring", n)], {"output": "rain"}, "plot.svg"),
    )
    yield (
        "`influence`, simulated: nodes",
        100,
        lambda n: Task("influence", [bench.model("social", n)], {"output": "share", "engine": "simulate"}),
    )


def showing(bench: Bench) -> Tasks:
    people = bench.model("epidemic", 3)

    def export(size: int, to: str) -> Task:
        return Task("export", [bench.model("ring", size)], {"to": to}, "exported")

    def unfold(states: int) -> Task:
        (model := bench.folder / "clocks.toml").write_text(clocks(101, states // 100))
        return Task("export", [model], {}, "model.drn")

    yield "`show`: templates", 2000, lambda n: Task("show", [bench.model("ring", n)], {})
    yield "`show`, a picture: nodes", 30, lambda n: Task("show", [people], random_graph(bench, n, 3), "model.png")
    yield "`show`, a report: nodes", 5000, lambda n: Task("show", [people], random_graph(bench, n, 3), "report.html")
    yield "`export --to prism`: templates", 2000, lambda n: export(n, "prism")
    yield "`export --to aalpy`: templates", 200, lambda n: export(n, "aalpy")
    yield "`export --to drn`: states", 10_000, unfold


def tasks(bench: Bench) -> Tasks:
    for group in (learning, tables, checking, showing):
        yield from group(bench)
