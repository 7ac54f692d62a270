"""The benchmark's workloads. Each group prints one table."""

import json
import math
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import extremes
import network
import workloads
from bench import REFERENCE, Bench, Case, cost, flags, ratios, table
from growth import growth
from inputs import random_graph
from measure import measure, once
from reading import reading

Rows = Iterator[list[object]]
SHARE = "P=? [ F<=20 u1=share ]"


def ring(size: int) -> Case:
    return Case("ring", size, f"P=? [ F<=30 count(rain)>={size} ]")


def epidemic(size: int) -> Case:
    return Case("epidemic", size, f"P=? [ F<=30 p{size}=ill ]")


def beside_storm(bench: Bench, title: str, cases: list[Case], tolerance: float) -> None:
    speedups = []

    def rows() -> Rows:
        for case in cases:
            (result, ours), storm = bench.exact(case), bench.storm(case)
            value = float(result["value"])
            if storm is None:
                yield [case, f"{value:.10g}", cost(ours), f"none within {bench.timeout:g} s", "", "", ""]
                continue
            engine, theirs = storm
            speedups.append(theirs.seconds / ours.seconds)
            peer_value = float(theirs.output.splitlines()[-1].split()[0])
            agrees = bench.agreement(case, value, peer_value, tolerance * max(1, value))
            yield [case, f"{value:.10g}", cost(ours), f"{cost(theirs)} ({engine})", *ratios(ours, theirs), agrees]

    table(title, ["workload", "value", "ioanet", "Storm", "times faster", "times smaller", "agree"], rows())
    if speedups:
        print(f"\nGeometric mean: {statistics.geometric_mean(speedups):.0f} times faster.")


def bounded(bench: Bench) -> None:
    cases = [Case("social", 6, SHARE), ring(9), ring(10), epidemic(12), epidemic(13)]
    cases.append(Case("herman", 15, 'P=? [ F<=30 "stable" ]', "hybrid"))
    beside_storm(bench, "Exact, with step bounds", [ring(5), epidemic(6)] if bench.small else cases, 1e-9)


def unbounded(bench: Bench) -> None:
    def cases(people: int, processes: int, stations: int, nodes: int) -> list[Case]:
        return [
            Case("epidemic", people, f"P=? [ F p{people}=ill ]"),
            Case("herman", processes, 'T=? [ F "stable" ]', "hybrid"),
            Case("ring", stations, "S=? [ s1=rain ]"),
            Case("ring", stations - 1, f"P=? [ (G F count(rain)>={stations - 1}) & (s1=dry U s2=rain) ]"),
            Case("trapped", nodes, "Pmax=? [ F count(won)>=4 ]", choices=True),
            Case("trapped", nodes, "Pmin=? [ count(lost)<=2 U count(won)>=3 ]", choices=True),
        ]

    sizes = (6, 7, 4, 5) if bench.small else (12, 15, 9, 7)
    # Storm stops when its iterates change by under 1e-6, which leaves it somewhat further than that from the value.
    beside_storm(bench, "Exact, without step bounds", cases(*sizes), 1e-4)


def reach(bench: Bench) -> None:
    def rows() -> Rows:
        yardstick = bench.storm(ring(5 if bench.small else 10))
        large = [ring(16), epidemic(25), Case("social", 12, SHARE), Case("ring", 100_000, "P=? [ X^5 s1=rain ]")]
        for case in [ring(8)] if bench.small else large:
            result, ours = bench.exact(case)
            share = f"{ours.seconds / yardstick[1].seconds:.2f}" if yardstick else ""
            yield [case, f"{result['value']:.10g}", cost(ours), share]
        result, ours = bench.exact(loading := Case(case.family, case.size, "P=? [ s1=rain ]"))
        yield [f"{loading}: loading alone", result["value"], cost(ours), ""]

    table("Exact, past Storm's reach", ["workload", "value", "ioanet", "share of Storm's time on ring 10"], rows())


def simulation(bench: Bench) -> None:
    def rows() -> Rows:
        size, steps, runs = (100, 20, 2000) if bench.small else (1000, 100, 9604)
        model, least = bench.model("ring", size), size * 2 // 5
        theirs = measure([sys.executable, REFERENCE / "baseline.py", model, "rain", steps, least, runs])
        baseline = size * steps * runs / theirs.seconds
        yield ["NumPy baseline", f"{float(theirs.output):.4f}", runs, cost(theirs), f"{baseline / 1e6:.0f}", 1, ""]
        text = f"P=? [ X^{steps} count(rain)>={least} ]"
        for options in [[], ["--error", 0.0025, "--threads", 1], ["--error", 0.0025]]:
            result, ours = bench.check(model, text, "--engine", "simulate", *options)
            rate, value = size * steps * result["runs"] / ours.seconds, result["value"]
            noise = math.sqrt(value * (1 - value) * (1 / runs + 1 / result["runs"]))
            agrees = bench.agreement(text, value, float(theirs.output), 5 * noise)
            name = " ".join(map(str, ["ioanet", *options]))
            yield [
                name,
                f"{value:.4f}",
                result["runs"],
                cost(ours),
                f"{rate / 1e6:.0f}",
                f"{rate / baseline:.1f}",
                agrees,
            ]

    heads = ["simulator", "value", "runs", "cost", "million node-steps a second", "times the baseline", "agree"]
    table("Simulation of a ring, `X^k count(rain)>=0.4n`", heads, rows())


def scale(bench: Bench) -> None:
    def rows() -> Rows:
        for size in [1000, 10_000] if bench.small else [100_000, 1_000_000]:
            model, graph = bench.model("epidemic", 3), [*flags(random_graph(bench, size, 5, size)), "--undirected"]
            _, loading = bench.check(model, "P=? [ p1=ill ]", *graph)
            result, ours = bench.check(model, f"P=? [ X^50 count(ill)>={size // 2} ]", "--error", 0.05, *graph)
            yield [f"{size:,}", f"{result['value']:.3f}", result.get("runs"), cost(ours), cost(loading)]

    title = "An epidemic on a random graph, `X^50 count(ill)>=n/2` at `--error 0.05`"
    table(title, ["nodes", "value", "runs", "ioanet", "loading alone"], rows())


def threads(bench: Bench) -> None:
    def rows() -> Rows:
        exact = ring(9 if bench.small else 15)
        jobs = {
            "exact": [bench.model("ring", exact.size), exact.property, "--engine", "exact"],
            "simulate": [bench.model("ring", 100), "P=? [ X^100 count(rain)>=40 ]", "--engine", "simulate"],
        }
        for engine, job in jobs.items():
            one, two = (
                bench.command("check", *job, "--error", 0.01 if bench.small else 0.001, "--threads", n) for n in (1, 2)
            )
            with ThreadPoolExecutor(2) as pool:  # Memory that a virtual machine has not touched yet is slow.
                list(pool.map(once, [one, one]))
            alone, threaded = measure(one).seconds, measure(two).seconds
            began = time.perf_counter()
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(once, [one, one]))
            yield [
                engine,
                f"{alone:.3g} s",
                f"{alone / threaded:.2f}",
                f"{2 * alone / (time.perf_counter() - began):.2f}",
            ]

    table("A second core", ["engine", "one thread", "gain from two threads", "gain from two processes"], rows())


def sharer_traces(bench: Bench, symbols: int) -> Path:
    """The training sequences of the four sharers of the social example, in AALpy's format."""
    model, table_path, traces = network.load(workloads.SOCIAL), bench.folder / "runs.csv", bench.folder / "traces.txt"
    once(
        bench.command("simulate", workloads.SOCIAL, "--runs", symbols // (4 * 39), "--mean-steps", 20, "-o", table_path)
    )
    with traces.open("w") as file:
        for first, *steps in network.sequences(model, network.read_observations(table_path), "sharer"):
            print(first, *(f"{on}/{output}" for (on,), output in steps), sep=",", file=file)
    return traces


def learning(bench: Bench) -> None:
    symbols, epsilon = 60_000 if bench.small else 6_000_000, 0.05

    def rows() -> Rows:
        traces, learned = sharer_traces(bench, symbols), bench.folder / "learned.toml"
        theirs = measure([sys.executable, Path(__file__).with_name("aalpy_peer.py"), traces, epsilon, "none", "share"])
        states, peer_value = theirs.output.split()
        yield ["AALpy", states, cost(theirs), 1, 1, ""]
        for options in [["--method", "alergia", "--epsilon", str(epsilon)], ["--method", "search"]]:
            ours = measure(bench.command("learn", traces, "--traces", *options, "-o", learned))
            [(name, size)] = json.loads(ours.output)["templates"].items()
            template = network.load(learned)["templates"][name]
            first_step = network.row(template, *network.initial(template), ("none",))["to"]
            value = sum(p for state, p in first_step.items() if template["states"][state] == "share")
            agrees = bench.agreement("the first step", value, float(peer_value), 0.01)
            yield ["ioanet " + " ".join(options), size["states"], cost(ours), *ratios(ours, theirs), agrees]

    heads = ["learner", "states (10 are true)", "cost", "times faster", "times smaller", "agree on the first step"]
    table(f"Learning the sharer from {symbols:,} symbols", heads, rows())


def refusals(bench: Bench) -> None:
    def rows() -> Rows:
        for name, (_, *case) in (extremes.PAST | extremes.PAST_AND_LARGE).items():
            status, _, seconds = extremes.capped(bench.folder, "-v 2000000", *case)
            yield [name, status, f"{seconds:.2f}"]

    table("Input past each limit, under a cap of 2 GB", ["limit", "exit status", "seconds"], rows())


GROUPS = {
    group.__name__: group
    for group in (bounded, unbounded, reach, simulation, scale, threads, learning, reading, growth, refusals)
}
